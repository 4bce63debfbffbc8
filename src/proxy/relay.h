#pragma once

#include "proxy/http_message.h"
#include "proxy/router.h"
#include "proxy/substitution.h"

namespace sbx {

/// Carries one HTTP request and its response, or the stream that they upgrade to. Returns
/// whether the client may send another. Throws a Rejection only while no response has begun.
/// `credentials` are placed in the request's headers, so pass only those that the route may carry.
Task<bool> run_exchange(Stream& client, http::Request request, Route& route, PipePool& pipes,
                        const Substitution& credentials);

/// What the clients of one proxy share.
struct Services {
  const ProxyConfig& config;
  Gate& gate;
  Router& router;
  PipePool& pipes;
  TlsEndpoints& tls;
};

/// Carries an open tunnel to its end. Its bytes pass untouched, unless a credential lists its
/// destination: then the proxy ends TLS, and reads each request. Throws a Rejection for a hello
/// that the policy refuses.
Task<> run_tunnel(Stream& client, Route& route, Services services);

}  // namespace sbx
