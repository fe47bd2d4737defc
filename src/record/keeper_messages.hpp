#pragma once

#include <nlohmann/json.hpp>
#include <optional>

#include "record/keeper.hpp"

namespace kprof {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Account::Party, gap, pid, name)

}  // namespace kprof

/// What kprof and its keepers say to each other.
namespace kprof::record {

enum class Topic { prepare, release, clear, remove_at_end, prepared, ended, cleared, failed };

struct Message {
    Topic topic = Topic::failed;
    nlohmann::json body;
};

/// To a side that has gone, nothing is sent.
void send_message(const Descriptor& channel, Topic topic, const nlohmann::json& body = {});
/// Waits for one. Nothing once the other side has gone.
std::optional<Message> receive_message(const Descriptor& channel);

/// The keeper's side. It returns when kprof has gone and nothing is left to tidy up.
void serve_as_keeper(const Descriptor& channel);

}  // namespace kprof::record
