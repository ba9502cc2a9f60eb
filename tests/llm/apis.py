"""A whole reply in the shape of each API that is not Ollama's, by the end of the path that it answers."""

import json


def chat_completion(reply, body):
    message = {"role": "assistant", "content": reply.text, "reasoning_content": reply.thinking or None}
    logprobs = {"content": [{**reply.top[0], "top_logprobs": reply.top}]} if reply.top else None
    return {
        "id": "1",
        "object": "chat.completion",
        "created": 1,
        "model": body["model"],
        "system_fingerprint": "fp",
        "choices": [{"index": 0, "message": message, "finish_reason": reply.finish, "logprobs": logprobs}],
        "usage": {"prompt_tokens": reply.prompt_tokens, "completion_tokens": 7, "total_tokens": 57},
    }


def response(reply, body):
    status = "completed" if reply.finish == "stop" else "incomplete"
    text = {"type": "output_text", "text": reply.text, "annotations": []}
    output = [{"type": "message", "id": "m", "role": "assistant", "status": status, "content": [text]}]
    if reply.thinking:
        summary = [{"type": "summary_text", "text": reply.thinking}]
        output.insert(0, {"type": "reasoning", "id": "r", "summary": summary})
    return {
        "id": "resp_1",
        "object": "response",
        "created_at": 1,
        "model": body["model"],
        "status": status,
        "output": output,
        "usage": {"input_tokens": reply.prompt_tokens, "output_tokens": 7, "total_tokens": 57},
    }


def anthropic_message(reply, body):
    content = [{"type": "thinking", "thinking": reply.thinking, "signature": "s"}] if reply.thinking else []
    if body.get("tools") and reply.finish == "stop":
        content.append({"type": "tool_use", "id": "t", "name": "answer", "input": json.loads(reply.text)})
    else:
        content.append({"type": "text", "text": reply.text})
    return {
        "id": "1",
        "type": "message",
        "role": "assistant",
        "model": body["model"],
        "content": content,
        "stop_reason": "end_turn" if reply.finish == "stop" else "max_tokens",
        "usage": {"input_tokens": reply.prompt_tokens, "output_tokens": 7},
    }


def gemini_content(reply, body):
    parts = [{"text": reply.thinking, "thought": True}] if reply.thinking else []
    candidate = {
        "content": {"role": "model", "parts": [*parts, {"text": reply.text}]},
        "finishReason": "STOP" if reply.finish == "stop" else "MAX_TOKENS",
    }
    usage = {"promptTokenCount": reply.prompt_tokens, "candidatesTokenCount": 7, "totalTokenCount": 57}
    return {"candidates": [candidate], "usageMetadata": usage}


SHAPES = {
    "/chat/completions": chat_completion,
    "/responses": response,
    "/messages": anthropic_message,
    ":generateContent": gemini_content,
}
