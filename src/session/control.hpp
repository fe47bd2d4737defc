#pragma once

#include <optional>
#include <string>

#include "session/store.hpp"

/// How the verbs talk to the background recorder: one request and one reply on a socket in the private folder.
namespace kprof::session {

/// Held by the recorder for as long as it lives.
constexpr const char* recorder_lock = "recorder.lock";

/// The reply, or nothing if no recorder is running. Throws what the recorder threw.
std::optional<std::string> ask_recorder(const Store& store, const std::string& request);

Descriptor listen_for_requests(const Store& store);
/// Serves one request, if one is waiting.
void answer_request(const Descriptor& listener, const std::function<std::string(const std::string&)>& handle);

/// Runs `action` and sends its result, or the error that it throws, to be raised again by `receive_outcome`.
void send_outcome(const Descriptor& channel, const std::function<std::string()>& action);
std::string receive_outcome(const Descriptor& channel);

}  // namespace kprof::session
