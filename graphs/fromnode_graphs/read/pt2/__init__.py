"""The program that torch.export.save writes."""
