from fromnode.files import opened
from fromnode.settings import Settings


def without_weights(*paths):
    """One model's files as the one archive that a store is given."""
    with opened(paths, Settings.reader_gib) as files:
        (model,) = files.without_weights().models()
    return model.read(-1)
