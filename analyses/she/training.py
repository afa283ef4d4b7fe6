"""How the ordered backbones are trained. It is apart from the networks, so that a config loads without PyTorch."""

from dataclasses import dataclass

from ...core.errors import check_number, check_whole

MOST_SEEDS = 100


@dataclass(frozen=True, kw_only=True)
class Training:
    """The `[recommend.backbones]` table. The defaults are from table 7 of arXiv 2608.10441, but `dropout` is ours.

    Attributes:
        epochs: the most passes over the windows. Training stops sooner once held-out windows fare no better.
        learning_rate: the GRU's.
        seeds: how many times the GRU is trained afresh. With 0, no backbone is trained.
    """

    hidden: int = 64
    epochs: int = 15
    learning_rate: float = 0.01
    sasrec_learning_rate: float = 0.001
    weight_decay: float = 0.0001
    dropout: float = 0.2
    seeds: int = 5

    def __post_init__(self) -> None:
        check_whole("hidden", self.hidden, 1, 4096)
        check_whole("epochs", self.epochs, 1)
        check_whole("seeds", self.seeds, 0, MOST_SEEDS)
        check_number("learning_rate", self.learning_rate, 0, 1, strict=True)
        check_number("sasrec_learning_rate", self.sasrec_learning_rate, 0, 1, strict=True)
        check_number("weight_decay", self.weight_decay, 0, 1)
        check_number("dropout", self.dropout, 0, 0.9)
