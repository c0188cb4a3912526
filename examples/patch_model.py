"""Swap a language model's norms for tilerow's, and see that it writes the same text."""

from transformers import AutoModelForCausalLM, AutoTokenizer

import tilerow.torch

NAME = "distilbert/distilgpt2"

tokenizer = AutoTokenizer.from_pretrained(NAME)
model = AutoModelForCausalLM.from_pretrained(NAME)
prompt = tokenizer("The speed of memory is", return_tensors="pt")


def continuation() -> str:
    tokens = model.generate(
        **prompt, max_new_tokens=12, do_sample=False, pad_token_id=tokenizer.eos_token_id
    )
    return repr(tokenizer.decode(tokens[0]))


print("before:", continuation())
print(tilerow.torch.patch(model))
print("after: ", continuation())
