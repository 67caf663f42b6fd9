"""What a model's tokens cost."""

from jurybox.spec.models import Price

_PRICED_AS = {"gemini": "google", "bedrock": "aws"}


def cost_of(
    provider: str, model: str, price: Price | None, input_tokens: int, output_tokens: int, cached_tokens: int = 0
) -> float | None:
    """US dollars, at the user's price or else the provider's list price. None when neither is known."""
    if price:
        return (input_tokens * price.input + output_tokens * price.output) / 1e6
    from genai_prices import Usage, calc_price

    usage = Usage(input_tokens=input_tokens, output_tokens=output_tokens, cache_read_tokens=cached_tokens)
    try:
        return float(calc_price(usage, model, provider_id=_PRICED_AS.get(provider, provider)).total_price)
    except (LookupError, ValueError):
        return None


def likely_tokens(text: str) -> int:
    """About four bytes of UTF-8 make a token."""
    return len(text.encode()) // 4 + 1
