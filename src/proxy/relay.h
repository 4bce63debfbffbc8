#pragma once

#include "proxy/http_message.h"
#include "proxy/router.h"
#include "proxy/substitution.h"

namespace sbx {

/// What the clients of one proxy share.
struct ProxyContext {
  const ProxyConfig& config;
  HostFilter& filter;
  Router& router;
  PipePool& pipes;
  TlsEndpoints& tls;
  Delivery& delivery;
};

/// Carries one HTTP request and its response, or the stream that they upgrade to, unless a
/// credential's `requests` refuses it. Returns whether the client may send another. Throws a
/// RequestError only while no response has begun. The values of `credentials` go into the request's
/// headers, so pass only those that may travel this route.
Task<bool> run_exchange(Stream& client, http::Request request, Route& route, ProxyContext shared,
                        const Substitution& credentials);

/// Carries an open tunnel to its end. Its bytes pass untouched, unless a credential lists its
/// destination: then the proxy intercepts TLS, and reads each request. Throws a RequestError for a
/// TLS hello that the policy refuses.
Task<> run_tunnel(Stream& client, Route& route, ProxyContext shared);

}  // namespace sbx
