#include "plan/store_location.h"

#include <cctype>

#include "base/sha256.h"
#include "paths/path.h"

namespace sbx {

std::string store_location(const Environment& environment) {
  return own_xdg_folder(environment, "XDG_STATE_HOME", ".local/state");
}

std::string settings_location(const Environment& environment) {
  return own_xdg_folder(environment, "XDG_CONFIG_HOME", ".config");
}

std::vector<std::string> own_and_usual(Locator locate, const Environment& environment) {
  const Environment only_home{{"HOME", value_of(environment, "HOME")}};
  std::vector<std::string> places;
  for (const std::string& place : {locate(environment), locate(only_home)}) {
    if (!place.empty() && (places.empty() || places[0] != place)) places.push_back(place);
  }
  return places;
}

std::string stored_name(const std::string& path) {
  constexpr size_t kMostLetters = 24;
  constexpr size_t kHashDigits = 32;
  std::string name = name_of(path).substr(0, kMostLetters);
  for (char& letter : name) {
    if (std::isalnum(static_cast<unsigned char>(letter)) == 0) letter = '_';
  }
  return name + "-" + sha256_hex(path).substr(0, kHashDigits);
}

std::string kept_overlays_folder(const std::string& store, const std::string& project) {
  return join_path(store, "overlays/" + stored_name(project));
}

}  // namespace sbx
