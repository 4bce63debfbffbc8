#include "git/binary_file.h"

// OpenSSL's newer digest calls would first load its providers, which takes milliseconds.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>
#include <unistd.h>

#include <algorithm>
#include <boost/algorithm/hex.hpp>
#include <iterator>

#include "base/files.h"

namespace sbx {

std::string git_digest(GitHash hash, std::string_view bytes) {
  std::string digest(id_size(hash), '\0');
  auto* out = reinterpret_cast<unsigned char*>(digest.data());
  if (hash == GitHash::kSha1) {
    SHA_CTX context;
    SHA1_Init(&context);
    SHA1_Update(&context, bytes.data(), bytes.size());
    SHA1_Final(out, &context);
  } else {
    SHA256_CTX context;
    SHA256_Init(&context);
    SHA256_Update(&context, bytes.data(), bytes.size());
    SHA256_Final(out, &context);
  }
  return digest;
}

std::string git_object_id(GitHash hash, std::string_view type, std::string_view content) {
  std::string object = std::string(type) + " " + std::to_string(content.size()) + '\0';
  return git_digest(hash, object.append(content));
}

std::string id_to_hex(std::string_view id) { return boost::algorithm::hex_lower(std::string(id)); }

std::string id_from_hex(GitHash hash, std::string_view text) {
  const std::string digits(text.substr(0, 2 * id_size(hash)));
  const bool is_id = digits.size() == 2 * id_size(hash) &&
                     digits.find_first_not_of("0123456789abcdef") == std::string::npos;
  return is_id ? boost::algorithm::unhex(digits) : "";
}

std::optional<BinaryFile> BinaryFile::open(const std::string& path, size_t least_read) {
  BinaryFile opened;
  opened.least_read_ = least_read;
  opened.file_ = open_without_links(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  if (!opened.file_ || fstat(opened.file_.get(), &opened.status_) != 0) return std::nullopt;
  if (!S_ISREG(opened.status_.st_mode)) return std::nullopt;
  return opened;
}

std::string_view BinaryFile::at(std::uint64_t offset, size_t size) {
  if (offset >= this->size()) return {};
  size = std::min<std::uint64_t>(size, this->size() - offset);
  if (offset < start_ || offset + size > start_ + buffer_.size()) {
    start_ = offset;
    buffer_.resize(std::max(size, least_read_));
    const ssize_t count =
        pread(file_.get(), buffer_.data(), buffer_.size(), static_cast<off_t>(offset));
    buffer_.resize(count < 0 ? 0 : static_cast<size_t>(count));
  }
  return std::string_view(buffer_).substr(offset - start_, size);
}

std::int64_t BinaryFile::changed_at() const {
#ifdef __APPLE__
  const timespec time = status_.st_ctimespec;
#else
  const timespec time = status_.st_ctim;
#endif
  return std::int64_t{time.tv_sec} * 1'000'000'000 + time.tv_nsec;
}

std::uint64_t take_offset_number(std::string_view& rest) {
  std::uint64_t value = 0;
  while (!rest.empty()) {
    const auto byte = static_cast<unsigned char>(rest[0]);
    rest.remove_prefix(1);
    value |= byte & 0x7FU;
    if ((byte & 0x80U) == 0) break;
    value = (value + 1) << 7;
  }
  return value;
}

}  // namespace sbx
