! What the module adds to the C interface: numbers from 1, arrays of any rank, options and strings.
program conventions
  use, intrinsic :: iso_c_binding
  use basisjit
  implicit none
  type(basisjit_device) :: device
  type(basisjit_basis) :: line
  type(basisjit_points) :: points
  type(basisjit_levels) :: levels
  type(basisjit_remapper) :: remapper
  type(basisjit_restriction) :: restriction
  type(basisjit_operator) :: mass, fixed
  type(basisjit_map) :: interp
  real(c_float), target :: u(2, 2, 1) = reshape([0, 4, 10, 20], [2, 2, 1]), xi(3) = [0.0, 0.5, 0.0], values(3)
  real(c_float), target :: column(2, 2, 2) = reshape([1, 2, 1, 2, 3, 4, 3, 4], [2, 2, 2])
  real(c_float), target :: mesh(2, 2) = reshape([0, 6, 6, 12], [2, 2])
  integer(c_int64_t), target :: elements(3) = [2, 1, 0]
  integer(c_int32_t), target :: level(1) = 2, offsets(2, 2) = reshape([1, 2, 2, 3], [2, 2]), last(1) = 3
  character(40) :: name = 'cpu'

  call expect(basisjit_device_open('abacus', device) == BASISJIT_STATUS_INVALID_ARGUMENT, 'a status')
  call expect(index(basisjit_last_error(), 'the device is "abacus"') == 1, 'a message')
  call expect(basisjit_dump('absent.toml', '', BASISJIT_EMIT_CUDA, 'folder') /= 0, 'a missing manifest')
  call expect(index(basisjit_last_error(), 'cannot read absent.toml:') == 1, 'its path')
  call basisjit_check(basisjit_device_open(name, device))
  call basisjit_check(basisjit_basis_lagrange(device, BASISJIT_TYPE_F32, 1, 2, 2, 1, &
                                              BASISJIT_NODES_LOBATTO, BASISJIT_QUADRATURE_GAUSS, line))

  call basisjit_check(basisjit_points_new(device, 1, 2, BASISJIT_GROUPING_ELEMENTS, basisjit_host(elements), &
                                          [basisjit_host(xi)], 1, basisjit_points_options(has_fill=.true., fill=-1), points))
  call basisjit_check(basisjit_basis_map_at(line, points, BASISJIT_EVAL_INTERP, interp))
  call basisjit_check(basisjit_map_apply(interp, BASISJIT_UPDATE_OVERWRITE, basisjit_host(u), basisjit_host(values)))
  call expect(all(abs(values - [15, 3, -1]) < 1e-5), 'elements from 1')

  call basisjit_check(basisjit_levels_at(device, BASISJIT_TYPE_F32, 2, 0, basisjit_host(level), levels))
  call basisjit_check(basisjit_remapper_new(line, points, BASISJIT_HORIZONTAL_SPECTRAL, remapper))
  call basisjit_check(basisjit_remapper_apply(remapper, levels, BASISJIT_UPDATE_OVERWRITE, &
                                              [basisjit_fields(basisjit_host(column))], 1, basisjit_host(values)))
  call expect(all(abs(values - [4, 2, -1]) < 1e-5), 'levels from 1')

  call basisjit_check(basisjit_restriction_new(device, BASISJIT_TYPE_F32, 2, 3, 1, BASISJIT_COMPONENTS_BLOCKED, &
                                               basisjit_host(offsets), restriction))
  call basisjit_check(basisjit_operator_new(BASISJIT_PHYSICS_MASS, line, restriction, line, basisjit_host(mesh), result=mass))
  call basisjit_check(basisjit_operator_with_dirichlet(mass, basisjit_host(last), fixed))
  call basisjit_check(basisjit_operator_diagonal(fixed, basisjit_host(values)))
  call expect(all(abs(values - [2, 4, 1]) < 1e-5), 'nodes from 1')

  call reuse_descriptors()
  call basisjit_free(interp)
  call expect(basisjit_map_prepare(interp) == BASISJIT_STATUS_INVALID_ARGUMENT, 'a freed handle is null')

contains

  ! The optimizer must see that calls read and write local arrays through descriptors that were made earlier.
  subroutine reuse_descriptors()
    real(c_float), target :: field(4), sampled(3)
    type(basisjit_array) :: input, output
    integer :: step
    field = 0
    sampled = 0
    input = basisjit_host(field)
    output = basisjit_host(sampled)
    do step = 1, 3
      field = step
      call basisjit_check(basisjit_map_apply(interp, BASISJIT_UPDATE_ADD, input, output))
    end do
    call expect(all(abs(sampled - [6, 6, 0]) < 1e-5), 'descriptors that are kept')
  end subroutine

  subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (.not. holds) error stop what
  end subroutine
end program
