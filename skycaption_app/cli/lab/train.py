"""`skycaption train`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from skycaption.errors import InvalidInputError
from skycaption_app.cli.lab import options
from skycaption_app.cli.lab.options import RecipeName
from skycaption_app.cli.options import Format, OutputFormat
from skycaption_app.terminal import counted, plain, print_json, say

if TYPE_CHECKING:
    from skycaption_lab.training.recipes import Recipe


def train(
    data: Annotated[list[Path], typer.Argument(metavar="DATA...", help=options.DATA_HELP)],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The model folder to make. Its name is the model's.")],
    start: Annotated[
        str | None, typer.Option("--from", metavar="default|DIR", help="Train this model further. [default: nothing]")
    ] = None,
    recipe: Annotated[RecipeName | None, typer.Option(help="The design of a new model. [default: default]")] = None,
    images: options.Images = None,
    features: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help=f"{options.FEATURES_HELP} One for each DATA.")
    ] = None,
    backbone: Annotated[Path | None, typer.Option(metavar="DIR", help="Take the backbone from this folder.")] = None,
    glove: options.Glove = None,
    group_by: options.GroupBy = None,
    epochs: Annotated[int | None, typer.Option(min=1, metavar="N", help="The decoder's passes, at most.")] = None,
    seed: options.Seed = 0,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a model that is already in --out.")] = False,
    cache: options.Cache = None,
    device: options.Device = None,
    output: OutputFormat = Format.TABLE,
) -> None:
    """Train a model on your own captioned images. Images marked as test are left out."""
    if start and (recipe or backbone):
        raise typer.BadParameter("A model keeps its own recipe and backbone.", param_hint="--from")
    if features and len(features) != len(data):
        raise typer.BadParameter("Give one for each DATA, in the same order.", param_hint="--features")
    _check_out(out, overwrite)

    from skycaption_lab.data.collection import load_collection
    from skycaption_lab.data.splits import Split, given_split

    collections = [load_collection(path, images, group_by) for path in data]
    samples = [sample for collection in collections for sample in collection.samples]
    split = given_split(samples, seed)
    if len(split.train) < 2:
        raise InvalidInputError("Fewer than two images are there to train on. Mark more of them as 'train'.")
    if uncaptioned := sum(collection.named for collection in collections) - len(samples):
        say(f"Leaving out {counted(uncaptioned, 'image')} with no caption.")
    say(f"Training on {counted(len(split.train), 'image')}, and validating on {len(split.val):,}.")

    import numpy as np

    from skycaption.model.training_data import Embeddings
    from skycaption_lab.data.features import Features
    from skycaption_lab.progress import shown_stages
    from skycaption_lab.training.trainer import Trainer

    chosen = replace(_choose_recipe(recipe, start, backbone, glove, epochs), seed=seed).configured(
        name=out.resolve().name
    )
    if features and not start:
        chosen = chosen.without_textures()
    elif features and not options.vectors_suffice(chosen.config):
        features = None
    # Now, so that a folder that cannot be made is not found out after the work.
    out.mkdir(parents=True, exist_ok=True)
    rows = [*split.train, *split.val]
    used = [samples[row] for row in rows]
    with shown_stages() as stages:
        store, network = Features(cache, stages, device), chosen.config.backbone
        if features:
            pairs = zip(collections, features, strict=True)
            vectors = np.concatenate([store.supplied(network, collection, path) for collection, path in pairs])
            embeddings = Embeddings.of_vectors(vectors[rows])
        else:
            embeddings = store.pictures(network, used)
        trained = Trainer(chosen, store, stages).train(
            used,
            embeddings,
            Split(list(range(len(split.train))), list(range(len(split.train), len(used))), []),
            out,
            ["/".join(collection.path.resolve().parts[-2:]) for collection in collections],
        )
    model = trained.folder
    if output is Format.JSON:
        counts = {"train": len(split.train), "val": len(split.val), "validation_loss": trained.validation_loss}
        print_json({"model": str(out), "name": model.name, "fingerprint": model.fingerprint, **counts})
    else:
        typer.echo(plain(f"Saved the model '{model.name}' in {out}. Validation loss: {trained.validation_loss:.3f}."))
        say(f"To use it: skycaption index IMAGES --archive NEW_FOLDER --model {out}")


def _check_out(out: Path, overwrite: bool) -> None:
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return
    if not (out / "captioner.json").is_file():
        raise InvalidInputError(f"{out} exists and holds no model. Name a new or empty folder.")
    if not overwrite:
        raise InvalidInputError(f"{out} already holds a model. Name another folder, or add --overwrite.")


def _choose_recipe(
    name: RecipeName | None, start: str | None, backbone: Path | None, glove: Path | None, epochs: int | None
) -> "Recipe":
    from skycaption.model import DEFAULT_MODEL, ModelFolder
    from skycaption_lab.training.recipes import RECIPES, continuing

    if start:
        recipe = continuing(ModelFolder.open(DEFAULT_MODEL if start == "default" else Path(start)))
    else:
        recipe = RECIPES[name or RecipeName.DEFAULT]
    if backbone:
        recipe = recipe.with_backbone(backbone)
    if glove:
        recipe = recipe.with_glove(glove)
    return replace(recipe, decoder=replace(recipe.decoder, epochs=epochs, min_steps=0)) if epochs else recipe
