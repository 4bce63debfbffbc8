#pragma once

#include "proxy/http_message.h"
#include "proxy/router.h"

namespace sbx {

/// Carries one plain HTTP request and its response, or the stream that they upgrade to. Returns
/// whether the client may send another. Throws a Rejection only while no response has begun.
Task<bool> run_exchange(Stream& client, const http::Request& request, Route& route,
                        PipePool& pipes);

}  // namespace sbx
