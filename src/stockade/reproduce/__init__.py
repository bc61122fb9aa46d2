"""One study a paper, each returning its figures beside the paper's."""
