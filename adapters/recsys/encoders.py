"""One space for all the texts of a run: LSA fitted on the catalogue, or a hosted or local embedding model."""

from collections.abc import Callable, Sequence

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from ...core.arrays import Floats
from ...core.errors import InputError
from ..models.caller import Caller, embedding_backend
from ..models.model import Model

DIMENSIONS = 256
_VOCABULARY = 20_000
#: An axis whose singular value is under this share of the largest is rounding error.
_NEGLIGIBLE = 1e-8
#: In a smaller catalogue, such as a list of categories, a word that is in one title is what tells it apart.
_SMALL_CATALOGUE = 2000

#: Texts to (texts, d) unit vectors. A text with no word that LSA knows is all zeros.
Encoder = Callable[[Sequence[str]], Floats]


def lsa(titles: Sequence[str]) -> Encoder:
    """Fit latent semantic analysis on the words and pairs of words that are in two titles or more.

    It sees no event and no label.
    """
    least_titles = 1 if len(titles) < _SMALL_CATALOGUE else 2
    tf_idf = TfidfVectorizer(ngram_range=(1, 2), min_df=least_titles, max_features=_VOCABULARY, sublinear_tf=True)
    try:
        matrix = tf_idf.fit_transform(titles)
    except ValueError as error:
        raise InputError("LSA finds no words to learn from in the items' titles. Name an encoder.") from error
    _, singular_values, axes = randomized_svd(matrix, min(DIMENSIONS, *matrix.shape), n_iter=4, random_state=0)
    basis = np.ascontiguousarray(axes[singular_values > _NEGLIGIBLE * singular_values[0]].T)
    return lambda texts: np.asarray(normalize(tf_idf.transform(texts) @ basis))


def from_model(model: Model, caller: Caller) -> Encoder:
    """Return an encoder that calls the model. In a dry run, vectors that would need calls are zeros."""
    backend = embedding_backend(model)
    caller.spending.check_priced(backend)

    def encode(texts: Sequence[str]) -> Floats:
        vectors = caller.embed(backend, texts)
        return np.zeros((len(texts), 1)) if vectors is None else vectors

    return encode
