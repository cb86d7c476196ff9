"""Two files side by side: a float program and its quantized one, or two exports of one model."""
