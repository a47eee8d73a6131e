// Memory that ends at an inaccessible page, so that even a read past its end crashes the test.
#pragma once
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

class Fenced {
 public:
  explicit Fenced(size_t bytes) : bytes_(bytes) {
    const size_t page = sysconf(_SC_PAGESIZE);
    mapped_ = (bytes + page - 1) / page * page + page;
    start_ = static_cast<char*>(mmap(nullptr, mapped_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mprotect(start_ + mapped_ - page, page, PROT_NONE);
    data_ = start_ + mapped_ - page - bytes;
  }
  Fenced(const Fenced&) = delete;
  ~Fenced() { munmap(start_, mapped_); }

  char* data() const { return data_; }
  // All bits set is NaN in both precisions.
  void poison() { std::memset(data_, 0xff, bytes_); }

 private:
  size_t bytes_, mapped_;
  char *start_, *data_;
};
