#pragma once

#include <infiniband/verbs.h>

#include "base/shared_library.h"
#include "model/facts.h"

namespace allclear {

inline constexpr Symbol<decltype(ibv_get_device_list)> kIbvGetDeviceList{"ibv_get_device_list"};
inline constexpr Symbol<decltype(ibv_open_device)> kIbvOpenDevice{"ibv_open_device"};
inline constexpr Symbol<decltype(ibv_query_gid)> kIbvQueryGid{"ibv_query_gid"};
inline constexpr Symbol<decltype(ibv_alloc_pd)> kIbvAllocPd{"ibv_alloc_pd"};
inline constexpr Symbol<decltype(ibv_reg_mr)> kIbvRegMr{"ibv_reg_mr"};
inline constexpr Symbol<decltype(ibv_dereg_mr)> kIbvDeregMr{"ibv_dereg_mr"};
inline constexpr Symbol<decltype(ibv_create_cq)> kIbvCreateCq{"ibv_create_cq"};
inline constexpr Symbol<decltype(ibv_create_qp)> kIbvCreateQp{"ibv_create_qp"};
inline constexpr Symbol<decltype(ibv_modify_qp)> kIbvModifyQp{"ibv_modify_qp"};
inline constexpr Symbol<decltype(ibv_wc_status_str)> kIbvWcStatusStr{"ibv_wc_status_str"};
// The header declares it with an older struct, which is the start of this one.
inline constexpr Symbol<int(ibv_context*, uint8_t port, ibv_port_attr*)> kIbvQueryPort{"ibv_query_port"};

// The node's own libibverbs, loaded at run time. What it hands out lives as long as the process.
class VerbsLibrary {
 public:
  static Result<VerbsLibrary> open();

  [[nodiscard]] Strings device_names() const;
  [[nodiscard]] Result<ibv_context*> open_device(const std::string& name) const;

  // Calls a function that returns a new object, or null with errno set.
  template <typename Object, typename... Parameters>
  Result<Object*> make(Symbol<Object*(Parameters...)> symbol,
                       std::type_identity_t<Parameters>... arguments) const {
    auto* function = library_.find(symbol);
    if (function == nullptr) return Error{std::string("libibverbs has no ") + symbol.name};
    Object* made = function(arguments...);
    if (made == nullptr) return system_error(symbol.name);
    return made;
  }

  // Calls one that returns 0 or an error number.
  template <typename... Parameters>
  Status call(Symbol<int(Parameters...)> symbol, std::type_identity_t<Parameters>... arguments) const {
    errno = library_.call(symbol, arguments...);
    return errno == 0 ? Status(Done{}) : system_error(symbol.name);
  }

 private:
  VerbsLibrary(SharedLibrary library, std::vector<ibv_device*> devices)
      : library_(library), devices_(std::move(devices)) {}

  SharedLibrary library_;
  std::vector<ibv_device*> devices_;
};

// Opens each device, and tries whether the locked-memory limit binds. For a child process.
Verbs survey_verbs();

}  // namespace allclear
