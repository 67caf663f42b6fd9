"""The chat-completions protocol, as servers other than OpenAI's speak it."""

from typing import Any

from pydantic_ai.models.openai import OpenAIChatModel


class CompatibleModel(OpenAIChatModel):
    def validate_completion(self, response: Any) -> Any:
        """Small servers and proxies leave out bookkeeping fields. The reply is good without them."""
        response.id = str(response.id or "")
        response.model = response.model or self.model_name
        response.object = "chat.completion"
        for index, choice in enumerate(response.choices or []):
            choice.index = index
            if choice.message:
                choice.message.role = "assistant"
        if response.usage:
            for field in ("prompt_tokens", "completion_tokens", "total_tokens"):
                setattr(response.usage, field, getattr(response.usage, field) or 0)
        return super().validate_completion(response)
