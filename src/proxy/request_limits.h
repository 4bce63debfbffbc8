#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "net/credential.h"
#include "proxy/http_message.h"

namespace sbx {

/// Applies `requests`, for the credentials that list one destination. If any of them has that list,
/// the destination is limited: only a request that a list covers may reach it.
class RequestLimits {
 public:
  /// A form is read whole before it is passed on, so it may be no larger than this.
  static constexpr size_t kLargestForm = 1 << 20;

  /// `credentials` must outlive it.
  RequestLimits(const std::vector<HeldCredential>& credentials, const Destination& destination);

  [[nodiscard]] bool is_limited() const;

  /// Normalises the request's path, so that the server gets the one that was judged. Returns why
  /// the request is refused, or "".
  [[nodiscard]] std::string judge_head(http::Request& request) const;

  /// Whether the body is a form, in which a server may find another method or another key.
  static bool has_form(const http::Request& request);
  /// Returns why a request with that form or query is refused, or "".
  static std::string judge_form(std::string_view form);

 private:
  [[nodiscard]] std::string judge_field(const http::HeaderField& field) const;

  std::vector<const HeldCredential*> credentials_;
};

}  // namespace sbx
