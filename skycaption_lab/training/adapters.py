"""Training what `hybrid` adds to the backbone: the captioner's traits, and the encoder's adapter that meets them."""

from dataclasses import dataclass

from captioner_svc.embedding.textures import TextureReducer
from captioner_svc.embedding.traits import PictureTower
from encoder_svc.queries.training import Pictures, TextAdapterTraining
from encoder_svc.words.lexicon import Lexicon
from skycaption.model import Part
from skycaption.model.fitting import export_weights, seeded
from skycaption.model.progress import Stages
from skycaption.model.training_data import CaptionedImages
from skycaption_lab.training.recipes import Recipe


@dataclass(frozen=True, slots=True)
class AdapterTraining:
    """The earlier parts are a model's to start from."""

    recipe: Recipe
    stages: Stages
    earlier_captioner: Part | None
    earlier_encoder: Part | None

    def run(self, train: CaptionedImages, val: CaptionedImages, captioner: Part, encoder: Part) -> tuple[Part, Part]:
        """The two parts, with their additions."""
        config, earlier = self.recipe.config, self.earlier_captioner
        lexicon = Lexicon(config.words, config.lexicon, encoder)
        inputs, val_inputs = map(TextureReducer(captioner).inputs, (train.embeddings, val.embeddings))
        with seeded(self.recipe.seed) as rng:
            tower = PictureTower.stored_in(earlier) if earlier else PictureTower.new(inputs, config.traits)
            pictures = Pictures(tower, config.traits - 1, tower.whiten(inputs), tower.whiten(val_inputs))
            training = TextAdapterTraining(lexicon, self.recipe.adapters, self.earlier_encoder)
            text = training.run(train, val, pictures, rng, self.stages("Training the traits and the text adapter"))
        return captioner | Part(arrays=export_weights(tower, "traits")), encoder | text
