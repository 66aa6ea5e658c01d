"""Write HuggingFaceTB/SmolLM3-3B, a model trained to reason and call tools, as one GGUF file.

    python smollm3_to_gguf.py WEIGHTS_DIR OUT.gguf        needs only `pip install gguf`
    llama-quantize OUT.gguf small.gguf Q4_0               1.8 GB, the fastest form on a CPU

Ollama's importer does not know this architecture, but Ollama and llama.cpp both run the result.
"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np


def read_tensors(weights_directory):
    """Yield each tensor's name and bfloat16 bits, memory-mapped from the safetensors files."""
    for file in sorted(weights_directory.glob("*.safetensors")):
        raw = np.memmap(file, np.uint8, "r")
        body = 8 + int(raw[:8].view("<u8")[0])
        for name, info in json.loads(bytes(raw[8:body])).items():
            if name != "__metadata__":
                start, end = info["data_offsets"]
                yield name, raw[body + start : body + end].view("<u2").reshape(info["shape"])


def interleave_rotary_pairs(weight, heads):
    """Reorder each head's rotary pairs from two halves (Transformers) to adjacent (GGUF)."""
    return weight.reshape(heads, 2, -1, weight.shape[1]).swapaxes(1, 2).reshape(weight.shape)


weights_directory = Path(sys.argv[1])
target = sys.argv[2]
config = json.loads((weights_directory / "config.json").read_text())
heads = config["num_attention_heads"]
kv_heads = config["num_key_value_heads"]
out = gguf.GGUFWriter(target, "smollm3")
out.add_name("SmolLM3 3B")
out.add_block_count(config["num_hidden_layers"])
out.add_context_length(config["max_position_embeddings"])
out.add_embedding_length(config["hidden_size"])
out.add_feed_forward_length(config["intermediate_size"])
out.add_head_count(heads)
out.add_head_count_kv(kv_heads)
out.add_rope_freq_base(config["rope_theta"])
out.add_rope_dimension_count(config["hidden_size"] // heads)
out.add_layer_norm_rms_eps(config["rms_norm_eps"])
sampling = json.loads((weights_directory / "generation_config.json").read_text())
out.add_sampling_temp(sampling["temperature"])
out.add_sampling_top_p(sampling["top_p"])

tokenizer = json.loads((weights_directory / "tokenizer.json").read_text())
tokens = {
    number: (text, gguf.TokenType.NORMAL) for text, number in tokenizer["model"]["vocab"].items()
}
for added in tokenizer["added_tokens"]:
    tokens[added["id"]] = (
        added["content"],
        gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED,
    )
out.add_tokenizer_model("gpt2")
out.add_tokenizer_pre("smaug-bpe")
out.add_token_list([tokens[number][0] for number in range(config["vocab_size"])])
out.add_token_types([tokens[number][1] for number in range(config["vocab_size"])])
gguf.SpecialVocab(weights_directory, load_merges=True).add_to_gguf(out)
out.add_add_bos_token(False)

names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.SMOLLM3, config["num_hidden_layers"])
for name, bits in read_tensors(weights_directory):
    if name.endswith(("q_proj.weight", "k_proj.weight")):
        bits = interleave_rotary_pairs(bits, heads if "q_proj" in name else kv_heads)
    name = names.get_name(name, try_suffixes=(".weight",))
    if bits.ndim == 1:
        out.add_tensor(name, (bits.astype("<u4") << 16).view("<f4"))
    else:
        out.add_tensor(name, bits, raw_dtype=gguf.GGMLQuantizationType.BF16)
out.write_header_to_file()
out.write_kv_data_to_file()
out.write_tensors_to_file()
out.close()
