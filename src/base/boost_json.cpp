// Boost.JSON's own code, compiled here so that no library of it need be installed.
#include <boost/json/src.hpp>
