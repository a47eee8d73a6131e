! basisjit for Fortran: the calls of basisjit.h, with Fortran's strings and arrays, and numbers that count from 1.
module basisjit
  use, intrinsic :: iso_c_binding
  use basisjit_c
  implicit none
  private :: host_f64, host_f32, host_i32, host_i64, host_array, to_c, from_c

  ! Describes an array on the host. The compiler makes sure that it is a contiguous target, so no copy can stand for it.
  interface basisjit_host
    module procedure host_f64, host_f32, host_i32, host_i64
  end interface

contains

  ! Describes an array on a GPU, from its device address.
  type(basisjit_array) function basisjit_gpu(address, len, element_type)
    type(c_ptr), intent(in) :: address
    integer(c_size_t), intent(in) :: len
    integer(c_int), intent(in) :: element_type
    basisjit_gpu = basisjit_array(address, len, element_type, BASISJIT_MEMORY_GPU)
  end function

  ! Stops the program with the message, unless the status is BASISJIT_STATUS_OK.
  subroutine basisjit_check(status)
    integer(c_int), intent(in) :: status
    character(:), allocatable :: message
    if (status == BASISJIT_STATUS_OK) return
    message = 'basisjit: '//basisjit_last_error()
    error stop message
  end subroutine

  ! Elements, offsets, nodes and levels count from 1 in all that is made from the device.
  integer(c_int) function basisjit_device_open(name, result)
    character(*), intent(in) :: name
    type(basisjit_device), intent(inout) :: result
    basisjit_device_open = c_basisjit_device_open(to_c(name), 1_c_int, result)
  end function

  integer(c_int) function basisjit_warm_up(manifest, archs, jobs)
    character(*), intent(in) :: manifest, archs
    integer(c_int), intent(in) :: jobs
    basisjit_warm_up = c_basisjit_warm_up(to_c(manifest), to_c(archs), jobs)
  end function

  integer(c_int) function basisjit_dump(manifest, arch, emit, folder)
    character(*), intent(in) :: manifest, arch, folder
    integer(c_int), intent(in) :: emit
    basisjit_dump = c_basisjit_dump(to_c(manifest), to_c(arch), emit, to_c(folder))
  end function

  function basisjit_last_error() result(text)
    character(:), allocatable :: text
    call from_c(c_basisjit_last_error(), text)
  end function

  function basisjit_version() result(text)
    character(:), allocatable :: text
    call from_c(c_basisjit_version(), text)
  end function

  type(basisjit_array) function host_f64(values)
    real(c_double), contiguous, pointer, intent(in) :: values(..)
    host_f64 = host_array(values, BASISJIT_TYPE_F64)
  end function

  type(basisjit_array) function host_f32(values)
    real(c_float), contiguous, pointer, intent(in) :: values(..)
    host_f32 = host_array(values, BASISJIT_TYPE_F32)
  end function

  type(basisjit_array) function host_i32(values)
    integer(c_int32_t), contiguous, pointer, intent(in) :: values(..)
    host_i32 = host_array(values, BASISJIT_TYPE_I32)
  end function

  type(basisjit_array) function host_i64(values)
    integer(c_int64_t), contiguous, pointer, intent(in) :: values(..)
    host_i64 = host_array(values, BASISJIT_TYPE_I64)
  end function

  type(basisjit_array) function host_array(values, element_type)
    type(*), target :: values(..)
    integer(c_int), intent(in) :: element_type
    host_array = basisjit_array(c_null_ptr, size(values, kind=c_size_t), element_type, BASISJIT_MEMORY_HOST)
    if (host_array%len > 0) host_array%data = c_loc(values)
  end function

  pure function to_c(text)
    character(*), intent(in) :: text
    character(len_trim(text) + 1, c_char) :: to_c
    to_c = trim(text)//c_null_char
  end function

  subroutine from_c(address, text)
    type(c_ptr), intent(in) :: address
    character(:), allocatable, intent(out) :: text
    character(kind=c_char), pointer :: letters(:)
    interface
      integer(c_size_t) function strlen(address) bind(c, name='strlen')
        import
        type(c_ptr), value :: address
      end function
    end interface
    call c_f_pointer(address, letters, [strlen(address)])
    allocate (character(size(letters)) :: text)
    text(:) = transfer(letters, text)
  end subroutine
end module
