"""Stand-ins for the chat APIs of Anthropic, Gemini and Bedrock. Each turns an outcome into its own reply."""

from tests.support.web import Reply

MODEL, KEY = "stand-in", "sk-provider-secret-key"
INPUT_TOKENS, OUTPUT_TOKENS = 37, 11
STATUSES = {"rate limit": 429, "denied": 403, "server error": 500}


class Anthropic:
    name, package, variable = f"anthropic:{MODEL}", "langchain_anthropic", "ANTHROPIC_API_KEY"
    path = "/v1/messages"
    errors = {429: "rate_limit_error", 403: "permission_error", 500: "api_error"}
    reasons = {"answer": "end_turn", "cut off": "max_tokens", "refusal": "refusal", "blocked": "refusal"}

    def reply(self, outcome, text):
        if status := STATUSES.get(outcome):
            return Reply({"type": "error", "error": {"type": self.errors[status], "message": "No."}}, status)
        return {
            "id": "msg_01",
            "type": "message",
            "role": "assistant",
            "model": MODEL,
            "content": [] if outcome == "blocked" else [{"type": "text", "text": text}],
            "stop_reason": self.reasons[outcome],
            "stop_sequence": None,
            "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS},
        }

    def limit(self, body):
        return body["max_tokens"]


class Gemini:
    name, package, variable = f"google_genai:{MODEL}", "langchain_google_genai", "GOOGLE_API_KEY"
    path = f"/v1beta/models/{MODEL}:generateContent"
    errors = {429: "RESOURCE_EXHAUSTED", 403: "PERMISSION_DENIED", 500: "INTERNAL"}
    reasons = {"answer": "STOP", "cut off": "MAX_TOKENS", "refusal": "PROHIBITED_CONTENT"}

    def reply(self, outcome, text):
        if status := STATUSES.get(outcome):
            return Reply({"error": {"code": status, "message": "No.", "status": self.errors[status]}}, status)
        if outcome == "blocked":
            usage = {"promptTokenCount": INPUT_TOKENS, "totalTokenCount": INPUT_TOKENS}
            return {"promptFeedback": {"blockReason": "SAFETY"}, "usageMetadata": usage}
        content = {"role": "model", "parts": [{"text": text}]}
        return {
            "candidates": [{"content": content, "finishReason": self.reasons[outcome], "index": 0}],
            "usageMetadata": {
                "promptTokenCount": INPUT_TOKENS,
                "candidatesTokenCount": OUTPUT_TOKENS - 4,
                "thoughtsTokenCount": 4,
                "totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS,
            },
            "modelVersion": MODEL,
        }

    def limit(self, body):
        return body["generationConfig"]["maxOutputTokens"]


class Bedrock:
    name, package, variable = f"bedrock_converse:acme.{MODEL}", "langchain_aws", "AWS_SECRET_ACCESS_KEY"
    path = f"/model/acme.{MODEL}/converse"
    errors = {429: "ThrottlingException", 403: "AccessDeniedException", 500: "InternalServerException"}
    reasons = {
        "answer": "end_turn",
        "cut off": "max_tokens",
        "refusal": "content_filtered",
        "blocked": "guardrail_intervened",
    }

    def reply(self, outcome, text):
        if status := STATUSES.get(outcome):
            return Reply({"message": "No."}, status, {"x-amzn-ErrorType": self.errors[status]})
        total = INPUT_TOKENS + OUTPUT_TOKENS
        return {
            "output": {"message": {"role": "assistant", "content": [{"text": text}]}},
            "stopReason": self.reasons[outcome],
            "usage": {"inputTokens": INPUT_TOKENS, "outputTokens": OUTPUT_TOKENS, "totalTokens": total},
            "metrics": {"latencyMs": 5},
        }

    def limit(self, body):
        return body["inferenceConfig"]["maxTokens"]
