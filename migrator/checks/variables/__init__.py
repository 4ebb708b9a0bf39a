"""The idioms of PyTorch 0.3, which had Variables, and no tensor without dimensions."""
