from torch import nn

B_SECRET = "planted-secret-b"


class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.labels = nn.Embedding(100, 4)
        self.mix = nn.Linear(4, 4)

    def forward(self, x):
        # planted-comment above
        rows = self.labels(x)  # planted-comment beside
        return self.mix(rows * 0.5).atan()
