#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "macos/backend.h"
#include "unit/planned.h"

/// A world with fakes of sandbox-exec, which enforces nothing, and for log.
///
/// The command's output goes to ../out, and sbx's to ../err. `../deny TEXT` logs a denial, with the
/// tag of the profile that it runs under.
struct FakeMac : World {
  FakeMac() {
    folder("../temp");
    write("../events", "");
    const std::string at = "root=" + sbx::posix_quoted(path("..").string()) + "\n";
    write_program("../sandbox-exec", "#!/bin/sh\n" + at + R"sh(
      export tag="$(printf %s "$2" | sed -n 's/.*(with message "\(.*\)").*/\1/p' | head -n 1)"
      if [ "$4" = /usr/bin/touch ]; then
        printf %s "$2" > "$root/marking-profile"
        exec "$root/deny" "file-write-create $5"
      fi
      printf %s "$2" > "$root/profile"; echo "$1 $3" > "$root/options"; echo "$tag" > "$root/tag"
      shift 3; exec "$@" > "$root/out")sh");
    write_program("../deny", "#!/bin/sh\n" + at + R"sh(
      printf '{"eventMessage":"Sandbox: sh(1) deny(1) %s\\n%s"}\n' "$1" "$tag" >> "$root/events")sh");
    // Like the real one, it is slow to start, and shows nothing from before.
    write_program("../log", "#!/bin/sh\n" + at + R"sh(
      echo $$ > "$root/log-pid"; echo "Filtering the log data using $5"
      sleep 0.2; exec tail -n 0 -s 0.05 -f "$root/events")sh");
  }

  /// Starts a child that launches, and returns its id.
  [[nodiscard]] pid_t begin(const std::string& text, const Words& words) const {
    const pid_t child = fork();
    if (child != 0) return child;
    dup2(open(path("../err").c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600), STDERR_FILENO);
    try {
      const auto backend = sbx::seatbelt::make_backend({.sandbox_exec = path("../sandbox-exec"),
                                                        .log_program = path("../log"),
                                                        .user_temp = path("../temp"),
                                                        .confine_sidecar = [] {}});
      const sbx::Purpose purpose = request.report ? sbx::Purpose::kTrace : sbx::Purpose::kRun;
      backend->start(planned(*this, text, sbx::System::kMacos, *backend,
                             {.purpose = purpose, .finds_command = true, .words = words}),
                     request);
    } catch (const sbx::Error& error) {
      sbx::write_all(STDERR_FILENO, render(error, "error"));
    }
    _exit(sbx::kExitFailure);
  }

  static int status_of(pid_t child) {
    int status = 0;
    waitpid(child, &status, 0);
    return status;
  }

  /// The child's id and its wait status.
  // NOLINTNEXTLINE(modernize-use-nodiscard)
  std::pair<pid_t, int> launch(const std::string& text, const Words& words) const {
    const pid_t child = begin(text, words);
    return {child, status_of(child)};
  }

  sbx::SidecarRequest request;
};
