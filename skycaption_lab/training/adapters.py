"""Training what `hybrid` adds to the backbone: the captioner's traits, and the encoder's adapters that meet them."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from captioner_svc.embedding.textures import TextureReducer
from captioner_svc.embedding.traits import PictureTower, Traits, export_traits
from encoder_svc.queries.image_adapter_training import ImageAdapterTraining
from encoder_svc.queries.paraphrase_training import learn_paraphrases
from encoder_svc.queries.sentences import SentenceReader
from encoder_svc.queries.text_adapter_training import Pictures, TextAdapterTraining
from encoder_svc.words.lexicon import Lexicon
from skycaption.model import Part
from skycaption.model.fitting import seeded
from skycaption.model.linalg import Matrix
from skycaption.model.progress import Stages
from skycaption.model.training_data import CaptionedImages
from skycaption.text.tokeniser import tokenise
from skycaption_lab.training.recipes import Recipe

_PARAPHRASE_CAPTIONS = 300
_PARAPHRASE_DETAILS = 500


@dataclass(frozen=True, slots=True)
class AdapterTraining:
    """`embed_texts` gives the backbone's unit vectors of sentences. The earlier parts are a model's to start from."""

    recipe: Recipe
    embed_texts: Callable[[Sequence[str]], Matrix]
    stages: Stages
    earlier_captioner: Part | None
    earlier_encoder: Part | None

    def run(self, train: CaptionedImages, val: CaptionedImages, captioner: Part, encoder: Part) -> tuple[Part, Part]:
        """The two parts, with their additions."""
        config, schedule, earlier = self.recipe.config, self.recipe.adapters, self.earlier_captioner
        lexicon = Lexicon(config.words, encoder)
        inputs, val_inputs = map(TextureReducer(captioner).inputs, (train.embeddings, val.embeddings))
        text_centre = captioner.arrays["concepts.vectors"].mean(0, dtype=np.float32)
        with seeded(self.recipe.seed) as rng:
            new_tower = (
                partial(PictureTower.stored_in, earlier)
                if earlier
                else partial(PictureTower.new, inputs, config.traits)
            )
            pictures = Pictures(new_tower, config.traits - 1, *map(new_tower().whiten, (inputs, val_inputs)))
            training = TextAdapterTraining(lexicon, text_centre, schedule, self.earlier_encoder)
            text, tower, captions = training.run(train, val, pictures, rng, self.stages)
            captioner |= export_traits(tower, captions, inputs, earlier, rng)
            traits = Traits(captioner)
            image = ImageAdapterTraining(schedule, self.earlier_encoder).run(
                train, val, (traits.of(inputs), traits.of(val_inputs)), rng, self.stages("Training the image adapter")
            )
        return captioner, encoder | text | image | self._paraphrases(SentenceReader(text, lexicon), train, captioner)

    def _paraphrases(self, reader: SentenceReader, train: CaptionedImages, captioner: Part) -> Part:
        # Each sentence costs a run of the text model, so only a sample is used. Ordered by hash, two data sets that
        # overlap pick mostly the same sample, and share its cached vectors.
        distinct = {" ".join(sentence) for sentence in train.pairs()[1]}
        captions = sorted(distinct, key=lambda text: (zlib.crc32(text.encode()), text))[:_PARAPHRASE_CAPTIONS]
        texts = [*captions, *captioner.lists.get("details", [])[:_PARAPHRASE_DETAILS]]
        vectors = np.concatenate([self.embed_texts(texts), captioner.arrays["concepts.vectors"].astype(np.float32)])
        sentences = [tuple(tokenise(text)) for text in (*texts, *captioner.lists["concepts"])]
        return learn_paraphrases(reader, sentences, vectors)
