"""A methods paragraph, and the works that it can cite."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from ...core.records import Provenance
from ...core.wording import printable


class Work(NamedTuple):
    """A work to cite. A paragraph names it as "`cited_as`, `year`" or "`cited_as` (`year`)"."""

    key: str
    cited_as: str
    year: int
    author: str
    title: str
    where: str

    def __str__(self) -> str:
        return f"{self.cited_as}, {self.year}"

    @property
    def named(self) -> str:
        """The citation as a part of a sentence."""
        return f"{self.cited_as} ({self.year})"

    @property
    def in_words(self) -> str:
        author = self.author.strip("{}").replace(" and others", " et al.")
        return f"{author} ({self.year}). {self.title}. {self.where.replace('--', '-')}."

    @property
    def bibtex(self) -> str:
        return (
            f"@misc{{{self.key},\n  author = {{{self.author}}},\n  title = {{{{{self.title}}}}},\n"
            f"  year = {{{self.year}}},\n  howpublished = {{{self.where}}}\n}}\n"
        )


YUAN = Work(
    "yuan2026",
    "Yuan",
    2026,
    "Ying Yuan",
    "Detecting an Effect Is Not Learning to Act on It: A Reward-SNR Floor for LLM Acquisition Agents",
    "arXiv:2608.10441",
)
DOUBLY_ROBUST = Work(
    "robins1994",
    "Robins, Rotnitzky and Zhao",
    1994,
    "James M. Robins and Andrea Rotnitzky and Lue Ping Zhao",
    "Estimation of Regression Coefficients When Some Regressors Are Not Always Observed",
    "Journal of the American Statistical Association 89(427), 846--866",
)
FLAT_BOUNDARY = Work(
    "obrien1979",
    "O'Brien and Fleming",
    1979,
    "Peter C. O'Brien and Thomas R. Fleming",
    "A Multiple Testing Procedure for Clinical Trials",
    "Biometrics 35(3), 549--556",
)
SEQUENTIAL_FOLDS = Work(
    "wager2024", "Wager", 2024, "Stefan Wager", "Sequential Validation of Treatment Heterogeneity", "arXiv:2405.05534"
)
LEARN_THEN_TEST = Work(
    "angelopoulos2021",
    "Angelopoulos et al.",
    2021,
    "Anastasios N. Angelopoulos and others",
    "Learn then Test: Calibrating Predictive Algorithms to Achieve Risk Control",
    "arXiv:2110.01052",
)
CASCADE_ROUTING = Work(
    "dekoninck2025",
    "Dekoninck et al.",
    2025,
    "Jasper Dekoninck and Maximilian Baader and Martin Vechev",
    "A Unified Approach to Routing and Cascading for LLMs",
    "arXiv:2410.10347",
)
RANK_BIASED_OVERLAP = Work(
    "webber2010",
    "Webber, Moffat and Zobel",
    2010,
    "William Webber and Alistair Moffat and Justin Zobel",
    "A Similarity Measure for Indefinite Rankings",
    "ACM Transactions on Information Systems 28(4)",
)
ZHOU = Work(
    "zhou2026",
    "Zhou",
    2026,
    "Shi Zhou",
    "Preference Is Not Intervention: The Structure and Stability Boundaries of Reader-Specific Evidence Utility",
    "arXiv:2608.17781",
)
PREDICTION_POWERED = Work(
    "angelopoulos2023",
    "Angelopoulos et al.",
    2023,
    "Anastasios N. Angelopoulos and Stephen Bates and Clara Fannjiang and Michael I. Jordan and Tijana Zrnic",
    "Prediction-Powered Inference",
    "arXiv:2301.09633",
)
SIMULATION_STUDIES = Work(
    "morris2019",
    "Morris, White and Crowther",
    2019,
    "Tim P. Morris and Ian R. White and Michael J. Crowther",
    "Using simulation studies to evaluate statistical methods",
    "Statistics in Medicine 38(11), 2074--2102",
)
HOLM = Work(
    "holm1979",
    "Holm",
    1979,
    "Sture Holm",
    "A simple sequentially rejective multiple test procedure",
    "Scandinavian Journal of Statistics 6(2), 65--70",
)
ROUTERBENCH = Work(
    "hu2024",
    "Hu et al.",
    2024,
    "Qitian Jason Hu and others",
    "RouterBench: A Benchmark for Multi-LLM Routing System",
    "arXiv:2403.12031",
)
BETTING = Work(
    "waudbysmith2020",
    "Waudby-Smith and Ramdas",
    2020,
    "Ian Waudby-Smith and Aaditya Ramdas",
    "Estimating means of bounded random variables by betting",
    "arXiv:2010.09686",
)
E_DETECTORS = Work(
    "shin2022",
    "Shin, Ramdas and Rinaldo",
    2022,
    "Jaehyeok Shin and Aaditya Ramdas and Alessandro Rinaldo",
    "E-detectors: a nonparametric framework for sequential change detection",
    "arXiv:2203.03532",
)
_WORKS = [each for each in list(globals().values()) if isinstance(each, Work)]
SIMULATED = "The data are simulated."


@dataclass(frozen=True)
class Methods:
    """What a paper says of how a result was made.

    Attributes:
        brackets: the sentence that explains a table's brackets, for its caption.
        data_label: the sentence that every caption ends with, such as that the data are simulated.
    """

    paragraph: str
    works: tuple[Work, ...]
    brackets: str = ""
    data_label: str = ""


def methods_of(
    sentences: Iterable[str], provenance: Provenance, *, brackets: str = "", is_simulated: bool = False
) -> Methods:
    """Return the sentences as a paragraph that ends with the software and seed, and the works that they cite."""
    version = provenance.version
    software = Work("snrfloor", "snrfloor", 2026, "{The snrfloor contributors}", "snrfloor", f"Version {version}")
    closing = f"All computations used snrfloor {version}, with random seed {provenance.seed}."
    paragraph = printable(" ".join(" ".join([*filter(None, sentences), closing]).split()))
    cited = [work for work in _WORKS if str(work) in paragraph or work.named in paragraph]

    return Methods(
        paragraph, (*cited, software), brackets, SIMULATED if is_simulated or provenance.is_simulated else ""
    )
