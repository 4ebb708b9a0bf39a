import torch
from torch._six import int_classes

from .function import DenseFunction


def dense(input, weight, bias):
    return DenseFunction()(input, weight, bias)


class Dense(torch.nn.Module):
    def __init__(self, inputs, outputs, scale):
        super(Dense, self).__init__()
        assert isinstance(inputs, int_classes)
        self.weight = torch.nn.Parameter(torch.randn(outputs, inputs))
        self.bias = torch.nn.Parameter(torch.randn(outputs))
        self.dense_function = DenseFunction(scale=scale)

    def forward(self, input):
        return self.dense_function(input, self.weight, self.bias)
