from _ext import row_affine as backend


def row_affine(input, scale, bias=None, gain=1.0):
    """gain * scale[i] * input[i, j] + bias[i]"""
    output = input.new()
    forward = backend.affine_forward_cuda if input.is_cuda else backend.affine_forward
    forward(input, scale, bias, gain, output)
    return output
