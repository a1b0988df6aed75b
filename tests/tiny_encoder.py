"""An encoder small enough to train in a test, with random weights."""

from pathlib import Path


def make_tiny_encoder(folder, text, architecture="bert", **settings):
    """Save an encoder whose vocabulary is the lower-case characters of `text`. Returns the folder.

    `architecture` is a model type of transformers, and `settings` go to its configuration. None leaves one out.
    """
    import torch
    from transformers import AutoConfig, AutoModel, BertTokenizer

    characters = sorted(set("".join(f"{text}，,".lower().split())))
    pieces = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        *characters,
        *(f"##{c}" for c in characters if c < "\u3000"),
    ]
    shape = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
    settings = shape | {"vocab_size": len(pieces), "pad_token_id": 0, "max_position_embeddings": 130} | settings
    config = AutoConfig.for_model(
        architecture, **{name: value for name, value in settings.items() if value is not None}
    )
    with torch.random.fork_rng():
        torch.manual_seed(0)
        AutoModel.from_config(config).save_pretrained(folder)
    BertTokenizer({piece: n for n, piece in enumerate(pieces)}, do_lower_case=False).save_pretrained(folder)
    return Path(folder)
