import torch  # loads the libraries that _C links against

from ._C import clip, clipped_so_far
