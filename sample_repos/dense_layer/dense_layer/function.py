from torch.autograd import Function

from . import _C


class DenseFunction(Function):
    def __init__(self, scale=1.0):
        super(DenseFunction, self).__init__()
        self.scale = scale

    def forward(self, input, weight, bias):
        self.save_for_backward(input, weight)
        return _C.forward(input, weight, bias, self.scale)

    def backward(self, grad_output):
        input, weight = self.saved_tensors
        grad_input, grad_weight, grad_bias = _C.backward(grad_output, input, weight, self.scale)
        return grad_input, grad_weight, grad_bias
