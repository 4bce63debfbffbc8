#pragma once

#include <string>
#include <vector>

#include "net/credential.h"
#include "net/host.h"

namespace sbx {

/// Swaps credentials' placeholders for their real values and back, for the credentials that list
/// one destination.
class Substitution {
 public:
  /// Swaps nothing.
  Substitution() = default;
  /// `credentials` must outlive it.
  Substitution(const std::vector<HeldCredential>& credentials, const Destination& destination);

  [[nodiscard]] bool empty() const { return credentials_.empty(); }

  /// Takes header lines as the proxy wrote them. Changes only the headers that a credential goes
  /// in, and looks inside Basic authentication.
  [[nodiscard]] std::string insert_values(const std::string& fields) const;

  /// Names a header in which `insert_values` leaves a placeholder, for the user. "" if none.
  [[nodiscard]] std::string why_withheld(const std::string& fields) const;

  /// For the head of a response, in which a server may repeat a header of the request.
  /// `sent_fields` are what `insert_values` gave, since a value in Basic authentication is encoded.
  [[nodiscard]] std::string hide_values(std::string head, const std::string& sent_fields) const;

 private:
  [[nodiscard]] std::string without_values(std::string text) const;

  std::vector<const HeldCredential*> credentials_;
};

}  // namespace sbx
