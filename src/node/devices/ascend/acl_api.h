#pragma once

#include "base/shared_library.h"

// What we use of Ascend's acl_rt.h. A stream is a `void*`, and enums are `int`.
namespace allclear {

constexpr int kAclHugePagesFirst = 0;
constexpr int kAclToDevice = 1;
constexpr int kAclToHost = 2;
constexpr int kAclWithinDevice = 3;

inline constexpr Symbol<int(const char* configuration)> kAclInit{"aclInit"};
inline constexpr Symbol<const char*()> kAclGetRecentErrMsg{"aclGetRecentErrMsg"};
inline constexpr Symbol<int(uint32_t* count)> kAclrtGetDeviceCount{"aclrtGetDeviceCount"};
inline constexpr Symbol<int(int32_t index)> kAclrtSetDevice{"aclrtSetDevice"};
inline constexpr Symbol<int(void** stream)> kAclrtCreateStream{"aclrtCreateStream"};
inline constexpr Symbol<int(void* stream)> kAclrtSynchronizeStream{"aclrtSynchronizeStream"};
inline constexpr Symbol<int(void** buffer, size_t bytes, int policy)> kAclrtMalloc{"aclrtMalloc"};
inline constexpr Symbol<int(void* to, size_t room, const void* from, size_t bytes, int direction)>
    kAclrtMemcpy{"aclrtMemcpy"};

}  // namespace allclear
