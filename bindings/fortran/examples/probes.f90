! Locates probes in a row of elements, and samples a field there. It runs on the GPU if there is one.
program probes
  use, intrinsic :: iso_c_binding
  use basisjit
  implicit none
  integer, parameter :: p = 4, num_elem = 5, num_probes = 3
  type(basisjit_device) :: device
  type(basisjit_basis) :: basis
  type(basisjit_locator) :: locator
  type(basisjit_points) :: found
  type(basisjit_map) :: interp
  type(basisjit_buffer) :: buffers(2)
  type(basisjit_array) :: table, field, values, finding
  real(c_double), pointer :: nodes(:)
  real(c_double), target :: mesh(p, num_elem), cubes(p, num_elem), samples(num_probes)
  real(c_double), target :: x(num_probes) = [0.5_c_double, 8.25_c_double, 20.0_c_double]
  integer(c_int32_t), target :: elements(num_probes)
  integer :: elem

  call basisjit_check(basisjit_device_open('', device))
  call basisjit_check(basisjit_basis_lagrange(device, BASISJIT_TYPE_F64, 1, p, p, 1, &
                                              BASISJIT_NODES_LOBATTO, BASISJIT_QUADRATURE_GAUSS, basis))
  call basisjit_check(basisjit_basis_table(basis, BASISJIT_TABLE_NODES, table))
  call c_f_pointer(table%data, nodes, [p])
  do elem = 1, num_elem
    mesh(:, elem) = 2*elem - 1 + nodes
  end do
  cubes = mesh**3

  call basisjit_check(basisjit_locator_new(basis, basisjit_host(mesh), result=locator))
  call basisjit_check(basisjit_locator_find(locator, [basisjit_host(x)], 1, found))
  call basisjit_check(basisjit_points_finding(found, BASISJIT_FINDING_ELEMENTS, finding))
  call basisjit_check(basisjit_copy(device, finding, basisjit_host(elements)))

  ! A solver has its fields on the GPU already, and passes basisjit_gpu(address, len, BASISJIT_TYPE_F64).
  call basisjit_check(basisjit_buffer_new(device, BASISJIT_TYPE_F64, size(cubes, kind=c_size_t), field, buffers(1)))
  call basisjit_check(basisjit_buffer_new(device, BASISJIT_TYPE_F64, size(x, kind=c_size_t), values, buffers(2)))
  call basisjit_check(basisjit_copy(device, basisjit_host(cubes), field))
  call basisjit_check(basisjit_basis_map_at(basis, found, BASISJIT_EVAL_INTERP, interp))
  call basisjit_check(basisjit_map_apply(interp, BASISJIT_UPDATE_OVERWRITE, field, values))
  call basisjit_check(basisjit_copy(device, values, basisjit_host(samples)))

  print '("x =", f6.2, " is in element", i2, ", where x**3 =", f9.3)', (x(elem), elements(elem), samples(elem), elem=1, num_probes)
  if (any(elements /= [1, 5, 0]) .or. .not. all(abs(samples(:2) - x(:2)**3) < 1e-10)) error stop 'wrong result'

  call basisjit_free(buffers(1))
  call basisjit_free(buffers(2))
  call basisjit_free(interp)
  call basisjit_free(found)
  call basisjit_free(locator)
  call basisjit_free(basis)
  call basisjit_free(device)
end program
