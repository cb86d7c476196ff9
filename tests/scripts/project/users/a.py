from torch import nn

A_SECRET = "planted-secret-a"


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(8, 4)
        self.mix = nn.Linear(4, 4)

    def forward(self, x):
        # planted-comment above
        rows = self.words(x)  # planted-comment beside
        return self.mix(
            rows * len("/home/kept/#1"),  # planted-comment inside
        ).erf()
