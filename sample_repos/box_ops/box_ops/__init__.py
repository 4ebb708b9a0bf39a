import torch  # loads the libraries that _C links against

from . import _C


def box_iou(a, b):
    """IoU of each box in a (N x 4) with each box in b (M x 4), as N x M."""
    return _C.box_iou(a.contiguous(), b.contiguous())


def nms(boxes, scores, threshold):
    """Indices of the boxes that survive suppression, best score first."""
    order = scores.sort(0, descending=True)[1]
    keep = _C.nms(boxes[order].contiguous(), threshold)
    return order[torch.tensor(keep, dtype=torch.long, device=order.device)]
