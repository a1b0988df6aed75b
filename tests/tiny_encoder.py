"""A BERT small enough to train in a test, with random weights."""

from pathlib import Path


def make_tiny_encoder(folder, text):
    """Save an encoder whose vocabulary is the lower-case characters of `text`. Returns the folder."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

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
    config = BertConfig(
        vocab_size=len(pieces),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
        max_position_embeddings=130,
    )
    with torch.random.fork_rng():
        torch.manual_seed(0)
        BertModel(config).save_pretrained(folder)
    BertTokenizer({piece: n for n, piece in enumerate(pieces)}, do_lower_case=False).save_pretrained(folder)
    return Path(folder)
