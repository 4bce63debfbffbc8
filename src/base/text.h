#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace sbx {

/// One UTF-8 character. A byte that starts none counts as one character that is not `valid`.
struct Character {
  char32_t code;
  size_t size;
  bool valid;
};

/// `text` must not be empty.
Character first_character(std::string_view text);

/// `text` with control characters and invalid bytes written as \xNN.
std::string printable(std::string_view text);

/// `text` between single quotes, for a message.
std::string quote(std::string_view text);

/// `text` as one word for any POSIX shell.
std::string posix_quoted(std::string_view text);

/// `text` as one word of a shell command that a person reads: it holds no control character.
std::string shell_word(std::string_view text);

/// `text` with control characters written as \uNNNN, and invalid bytes as \ufffd.
std::string with_unicode_escapes(std::string_view text);

/// `text` as a TOML string.
std::string string_literal(std::string_view text);

/// A file's mode, such as "0755".
std::string octal(unsigned mode);

std::string lowercase(std::string_view text);
std::string_view trim(std::string_view text);
/// Some editors start a UTF-8 file with a byte order mark, which is no part of its text.
std::string_view without_bom(std::string_view text);

/// The non-empty pieces of `text` between any of the `separators`.
std::vector<std::string> split(std::string_view text, std::string_view separators);
/// The same, as views of `text`.
std::vector<std::string_view> split_in_place(std::string_view text, char separator);
std::string join(const std::vector<std::string>& pieces, std::string_view separator);

/// The candidate that `word` is a likely misspelling of, or "".
std::string closest(std::string_view word, const std::vector<std::string>& candidates);

/// A null-terminated array for execve. It points into `strings`.
std::vector<char*> c_strings(const std::vector<std::string>& strings);

/// Such as "1 error" and "2 errors".
std::string counted(size_t count, const std::string& noun);

/// 64 lowercase hexadecimal digits.
std::string sha256_hex(std::string_view bytes);

}  // namespace sbx
