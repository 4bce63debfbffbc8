#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "net/address.h"

/// As much of DNS (RFC 1035) as it takes to answer for addresses. Nothing is ever passed on.
namespace sbx::dns {

enum class RecordType { kIpv4, kIpv6, kOther };

/// Gives all the addresses of a normalised name, of both versions. None means "no such name".
using AddressLookup =
    std::function<std::vector<Address>(const std::string& name, RecordType asked)>;

/// At most 512 bytes, so that it never needs truncating. Nothing if `message` is not a query.
std::optional<std::string> reply_to(std::string_view message, const AddressLookup& look_up);

/// Over TCP, each message follows its length.
std::optional<std::string> take_framed(std::string& input);
std::string framed(const std::string& message);

}  // namespace sbx::dns
