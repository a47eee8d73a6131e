! What basisjit.h declares and describes, generated from the Rust source in bindings/c/src.
! Programs use the module basisjit, which wraps the functions whose names start with c_.
module basisjit_c
  use, intrinsic :: iso_c_binding
  implicit none

  enum, bind(c)
    enumerator :: BASISJIT_STATUS_OK
    enumerator :: BASISJIT_STATUS_INVALID_ARGUMENT
    enumerator :: BASISJIT_STATUS_NO_GPU
    enumerator :: BASISJIT_STATUS_TOOLCHAIN
    enumerator :: BASISJIT_STATUS_CACHE
    enumerator :: BASISJIT_STATUS_OUT_OF_MEMORY
    enumerator :: BASISJIT_STATUS_COMPILE
    enumerator :: BASISJIT_STATUS_DRIVER
    enumerator :: BASISJIT_STATUS_INTERNAL
  end enum

  enum, bind(c)
    enumerator :: BASISJIT_TYPE_F64 = 1
    enumerator :: BASISJIT_TYPE_F32
    enumerator :: BASISJIT_TYPE_I32
    enumerator :: BASISJIT_TYPE_I64
  end enum

  enum, bind(c)
    enumerator :: BASISJIT_MEMORY_HOST
    enumerator :: BASISJIT_MEMORY_GPU
  end enum

  enum, bind(c)
    enumerator :: BASISJIT_NODES_LOBATTO
    enumerator :: BASISJIT_NODES_GAUSS
    enumerator :: BASISJIT_NODES_CHEBYSHEV_LOBATTO
    enumerator :: BASISJIT_NODES_CHEBYSHEV_GAUSS
    enumerator :: BASISJIT_NODES_UNIFORM
  end enum

  enum, bind(c)
    enumerator :: BASISJIT_QUADRATURE_GAUSS
    enumerator :: BASISJIT_QUADRATURE_LOBATTO
  end enum

  enum, bind(c)
    enumerator :: BASISJIT_SPACE_H1
    enumerator :: BASISJIT_SPACE_HDIV
    enumerator :: BASISJIT_SPACE_HCURL
  end enum

  enum, bind(c)
    enumerator :: BASISJIT_CELL_TRIANGLE
    enumerator :: BASISJIT_CELL_TETRAHEDRON
    enumerator :: BASISJIT_CELL_PRISM
  end enum

  enum, bind(c)
    enumerator :: BASISJIT_LAYOUT_COMP_MAJOR
    enumerator :: BASISJIT_LAYOUT_ELEM_MAJOR
  end enum

  enum, bind(c)
    enumerator :: BASISJIT_EVAL_INTERP
    enumerator :: BASISJIT_EVAL_GRAD
    enumerator :: BASISJIT_EVAL_INTERP_GRAD
    enumerator :: BASISJIT_EVAL_DIV
    enumerator :: BASISJIT_EVAL_CURL
  end enum

  enum, bind(c)
    enumerator :: BASISJIT_TABLE_INTERP
    enumerator :: BASISJIT_TABLE_DERIVATIVE
    enumerator :: BASISJIT_TABLE_NODES
    enumerator :: BASISJIT_TABLE_POINTS
    enumerator :: BASISJIT_TABLE_WEIGHTS
  end enum

  enum, bind(c)
    enumerator :: BASISJIT_UPDATE_OVERWRITE
    enumerator :: BASISJIT_UPDATE_ADD
  end enum

  enum, bind(c)
    enumerator :: BASISJIT_GROUPING_ELEMENTS
    enumerator :: BASISJIT_GROUPING_OFFSETS
    enumerator :: BASISJIT_GROUPING_COUNTS
  end enum

  enum, bind(c)
    enumerator :: BASISJIT_FINDING_LOCATIONS
    enumerator :: BASISJIT_FINDING_ELEMENTS
    enumerator :: BASISJIT_FINDING_COORDS
    enumerator :: BASISJIT_FINDING_DISTANCES
  end enum

  enum, bind(c)
    enumerator :: BASISJIT_LOCATION_INSIDE
    enumerator :: BASISJIT_LOCATION_BORDER
    enumerator :: BASISJIT_LOCATION_NOT_FOUND
  end enum

  enum, bind(c)
    enumerator :: BASISJIT_STAGGERING_FACES
    enumerator :: BASISJIT_STAGGERING_CENTRES
    enumerator :: BASISJIT_STAGGERING_CLIMACORE_CENTRES
  end enum

  enum, bind(c)
    enumerator :: BASISJIT_OUTSIDE_FILL
    enumerator :: BASISJIT_OUTSIDE_NEAREST
    enumerator :: BASISJIT_OUTSIDE_EXTRAPOLATE
  end enum

  enum, bind(c)
    enumerator :: BASISJIT_HORIZONTAL_SPECTRAL
    enumerator :: BASISJIT_HORIZONTAL_BILINEAR
  end enum

  enum, bind(c)
    enumerator :: BASISJIT_FIELD_LAYOUT_VIJFH
    enumerator :: BASISJIT_FIELD_LAYOUT_VIJHF
  end enum

  enum, bind(c)
    enumerator :: BASISJIT_COMPONENTS_BLOCKED
    enumerator :: BASISJIT_COMPONENTS_INTERLEAVED
  end enum

  enum, bind(c)
    enumerator :: BASISJIT_PHYSICS_MASS
    enumerator :: BASISJIT_PHYSICS_DIFFUSION
    enumerator :: BASISJIT_PHYSICS_VARIABLE_DIFFUSION
    enumerator :: BASISJIT_PHYSICS_HELMHOLTZ
    enumerator :: BASISJIT_PHYSICS_ELASTICITY
  end enum

  enum, bind(c)
    enumerator :: BASISJIT_EMIT_CUDA
    enumerator :: BASISJIT_EMIT_PLAN
    enumerator :: BASISJIT_EMIT_PTX
    enumerator :: BASISJIT_EMIT_CUBIN
  end enum

  type, bind(c) :: basisjit_basis
    type(c_ptr) :: handle = c_null_ptr
  end type

  type, bind(c) :: basisjit_buffer
    type(c_ptr) :: handle = c_null_ptr
  end type

  type, bind(c) :: basisjit_device
    type(c_ptr) :: handle = c_null_ptr
  end type

  type, bind(c) :: basisjit_geometry
    type(c_ptr) :: handle = c_null_ptr
  end type

  type, bind(c) :: basisjit_levels
    type(c_ptr) :: handle = c_null_ptr
  end type

  type, bind(c) :: basisjit_locator
    type(c_ptr) :: handle = c_null_ptr
  end type

  type, bind(c) :: basisjit_map
    type(c_ptr) :: handle = c_null_ptr
  end type

  type, bind(c) :: basisjit_operator
    type(c_ptr) :: handle = c_null_ptr
  end type

  type, bind(c) :: basisjit_points
    type(c_ptr) :: handle = c_null_ptr
  end type

  type, bind(c) :: basisjit_remapper
    type(c_ptr) :: handle = c_null_ptr
  end type

  type, bind(c) :: basisjit_restriction
    type(c_ptr) :: handle = c_null_ptr
  end type

  type, bind(c) :: basisjit_sources
    type(c_ptr) :: handle = c_null_ptr
  end type

  type, bind(c) :: basisjit_device_info
    integer(c_int) :: gpu = 0
    type(c_ptr) :: stream = c_null_ptr
    character(kind=c_char) :: name(128) = c_null_char
  end type

  type, bind(c) :: basisjit_array
    type(c_ptr) :: data = c_null_ptr
    integer(c_size_t) :: len = 0
    integer(c_int) :: element_type = 0
    integer(c_int) :: memory = 0
  end type

  type, bind(c) :: basisjit_sizes
    integer(c_int) :: dim = 0
    integer(c_int) :: p = 0
    integer(c_int) :: q = 0
    integer(c_int) :: num_comp = 0
  end type

  type, bind(c) :: basisjit_points_options
    logical(c_bool) :: point_major = .false.
    logical(c_bool) :: has_fill = .false.
    real(c_double) :: fill = 0
    integer(c_int) :: num_weights = 0
  end type

  type, bind(c) :: basisjit_locator_options
    logical(c_bool) :: point_major = .false.
    logical(c_bool) :: has_fill = .false.
    real(c_double) :: fill = 0
    logical(c_bool) :: has_border = .false.
    real(c_double) :: border = 0
    real(c_double) :: interval(2) = 0
  end type

  type, bind(c) :: basisjit_fields
    type(basisjit_array) :: array = basisjit_array()
    integer(c_int) :: layout = 0
    integer(c_size_t) :: skip = 0
    integer(c_size_t) :: count = 0
  end type

  type, bind(c) :: basisjit_operator_options
    type(basisjit_array) :: params = basisjit_array()
    type(basisjit_array) :: data = basisjit_array()
    logical(c_bool) :: deterministic = .false.
  end type

  interface
    type(c_ptr) function c_basisjit_last_error( &
        ) &
        bind(c, name='basisjit_last_error')
      import
    end function
    type(c_ptr) function c_basisjit_version( &
        ) &
        bind(c, name='basisjit_version')
      import
    end function
    integer(c_int) function c_basisjit_device_open( &
        name, first_index, result) &
        bind(c, name='basisjit_device_open')
      import
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: first_index
      type(basisjit_device), intent(inout) :: result
    end function
    integer(c_int) function basisjit_device_with_stream( &
        device, stream, result) &
        bind(c, name='basisjit_device_with_stream')
      import
      type(basisjit_device), value :: device
      type(c_ptr), value :: stream
      type(basisjit_device), intent(inout) :: result
    end function
    integer(c_int) function basisjit_device_describe( &
        device, result) &
        bind(c, name='basisjit_device_describe')
      import
      type(basisjit_device), value :: device
      type(basisjit_device_info), intent(inout) :: result
    end function
    integer(c_int) function basisjit_device_synchronize( &
        device) &
        bind(c, name='basisjit_device_synchronize')
      import
      type(basisjit_device), value :: device
    end function
    integer(c_int) function basisjit_buffer_new( &
        device, element_type, len, array, result) &
        bind(c, name='basisjit_buffer_new')
      import
      type(basisjit_device), value :: device
      integer(c_int), value :: element_type
      integer(c_size_t), value :: len
      type(basisjit_array), intent(inout) :: array
      type(basisjit_buffer), intent(inout) :: result
    end function
    integer(c_int) function basisjit_copy( &
        device, input, output) &
        bind(c, name='basisjit_copy')
      import
      type(basisjit_device), value :: device
      type(basisjit_array), value :: input
      type(basisjit_array), value :: output
    end function
    integer(c_int) function c_basisjit_free( &
        handle) &
        bind(c, name='basisjit_free')
      import
      type(c_ptr), value :: handle
    end function
    integer(c_int) function basisjit_basis_lagrange( &
        device, precision, dim, p, q, num_comp, nodes, quadrature, result) &
        bind(c, name='basisjit_basis_lagrange')
      import
      type(basisjit_device), value :: device
      integer(c_int), value :: precision
      integer(c_int), value :: dim
      integer(c_int), value :: p
      integer(c_int), value :: q
      integer(c_int), value :: num_comp
      integer(c_int), value :: nodes
      integer(c_int), value :: quadrature
      type(basisjit_basis), intent(inout) :: result
    end function
    integer(c_int) function basisjit_basis_custom_lagrange( &
        device, precision, dim, p, q, num_comp, nodes, points, weights, result) &
        bind(c, name='basisjit_basis_custom_lagrange')
      import
      type(basisjit_device), value :: device
      integer(c_int), value :: precision
      integer(c_int), value :: dim
      integer(c_int), value :: p
      integer(c_int), value :: q
      integer(c_int), value :: num_comp
      type(basisjit_array), value :: nodes
      type(basisjit_array), value :: points
      type(basisjit_array), value :: weights
      type(basisjit_basis), intent(inout) :: result
    end function
    integer(c_int) function basisjit_basis_tensor( &
        device, precision, dim, p, q, num_comp, interp, grad, points, weights, result) &
        bind(c, name='basisjit_basis_tensor')
      import
      type(basisjit_device), value :: device
      integer(c_int), value :: precision
      integer(c_int), value :: dim
      integer(c_int), value :: p
      integer(c_int), value :: q
      integer(c_int), value :: num_comp
      type(basisjit_array), value :: interp
      type(basisjit_array), value :: grad
      type(basisjit_array), value :: points
      type(basisjit_array), value :: weights
      type(basisjit_basis), intent(inout) :: result
    end function
    integer(c_int) function basisjit_basis_dense( &
        device, precision, space, dim, p, q, num_comp, interp, derivative, weights, result) &
        bind(c, name='basisjit_basis_dense')
      import
      type(basisjit_device), value :: device
      integer(c_int), value :: precision
      integer(c_int), value :: space
      integer(c_int), value :: dim
      integer(c_int), value :: p
      integer(c_int), value :: q
      integer(c_int), value :: num_comp
      type(basisjit_array), value :: interp
      type(basisjit_array), value :: derivative
      type(basisjit_array), value :: weights
      type(basisjit_basis), intent(inout) :: result
    end function
    integer(c_int) function basisjit_basis_element( &
        device, precision, space, cell, degree, quadrature_degree, num_comp, result) &
        bind(c, name='basisjit_basis_element')
      import
      type(basisjit_device), value :: device
      integer(c_int), value :: precision
      integer(c_int), value :: space
      integer(c_int), value :: cell
      integer(c_int), value :: degree
      integer(c_int), value :: quadrature_degree
      integer(c_int), value :: num_comp
      type(basisjit_basis), intent(inout) :: result
    end function
    integer(c_int) function basisjit_basis_custom_element( &
        device, precision, space, cell, degree, points, weights, num_comp, result) &
        bind(c, name='basisjit_basis_custom_element')
      import
      type(basisjit_device), value :: device
      integer(c_int), value :: precision
      integer(c_int), value :: space
      integer(c_int), value :: cell
      integer(c_int), value :: degree
      type(basisjit_array), value :: points
      type(basisjit_array), value :: weights
      integer(c_int), value :: num_comp
      type(basisjit_basis), intent(inout) :: result
    end function
    integer(c_int) function basisjit_basis_with_layout( &
        basis, layout, result) &
        bind(c, name='basisjit_basis_with_layout')
      import
      type(basisjit_basis), value :: basis
      integer(c_int), value :: layout
      type(basisjit_basis), intent(inout) :: result
    end function
    integer(c_int) function basisjit_basis_with_leading_dims( &
        basis, at_nodes, at_points, result) &
        bind(c, name='basisjit_basis_with_leading_dims')
      import
      type(basisjit_basis), value :: basis
      integer(c_int), value :: at_nodes
      integer(c_int), value :: at_points
      type(basisjit_basis), intent(inout) :: result
    end function
    integer(c_int) function basisjit_basis_sizes( &
        basis, result) &
        bind(c, name='basisjit_basis_sizes')
      import
      type(basisjit_basis), value :: basis
      type(basisjit_sizes), intent(inout) :: result
    end function
    integer(c_int) function basisjit_basis_table( &
        basis, table, result) &
        bind(c, name='basisjit_basis_table')
      import
      type(basisjit_basis), value :: basis
      integer(c_int), value :: table
      type(basisjit_array), intent(inout) :: result
    end function
    integer(c_int) function basisjit_basis_map( &
        basis, eval, result) &
        bind(c, name='basisjit_basis_map')
      import
      type(basisjit_basis), value :: basis
      integer(c_int), value :: eval
      type(basisjit_map), intent(inout) :: result
    end function
    integer(c_int) function basisjit_basis_weights( &
        basis, output) &
        bind(c, name='basisjit_basis_weights')
      import
      type(basisjit_basis), value :: basis
      type(basisjit_array), value :: output
    end function
    integer(c_int) function basisjit_map_apply( &
        map, update, input, output) &
        bind(c, name='basisjit_map_apply')
      import
      type(basisjit_map), value :: map
      integer(c_int), value :: update
      type(basisjit_array), value :: input
      type(basisjit_array), value :: output
    end function
    integer(c_int) function basisjit_map_apply_on( &
        map, stream, update, input, output) &
        bind(c, name='basisjit_map_apply_on')
      import
      type(basisjit_map), value :: map
      type(c_ptr), value :: stream
      integer(c_int), value :: update
      type(basisjit_array), value :: input
      type(basisjit_array), value :: output
    end function
    integer(c_int) function basisjit_map_transpose( &
        map, result) &
        bind(c, name='basisjit_map_transpose')
      import
      type(basisjit_map), value :: map
      type(basisjit_map), intent(inout) :: result
    end function
    integer(c_int) function basisjit_map_output_len( &
        map, input_len, result) &
        bind(c, name='basisjit_map_output_len')
      import
      type(basisjit_map), value :: map
      integer(c_size_t), value :: input_len
      integer(c_size_t), intent(inout) :: result
    end function
    integer(c_int) function basisjit_map_prepare( &
        map) &
        bind(c, name='basisjit_map_prepare')
      import
      type(basisjit_map), value :: map
    end function
    integer(c_int) function basisjit_points_new( &
        device, dim, num_elem, grouping, indices, positions, num_arrays, options, result) &
        bind(c, name='basisjit_points_new')
      import
      type(basisjit_device), value :: device
      integer(c_int), value :: dim
      integer(c_int), value :: num_elem
      integer(c_int), value :: grouping
      type(basisjit_array), value :: indices
      type(basisjit_array), intent(in) :: positions(*)
      integer(c_int), value :: num_arrays
      type(basisjit_points_options), intent(in), optional :: options
      type(basisjit_points), intent(inout) :: result
    end function
    integer(c_int) function basisjit_points_update( &
        points, indices, positions, num_arrays) &
        bind(c, name='basisjit_points_update')
      import
      type(basisjit_points), value :: points
      type(basisjit_array), value :: indices
      type(basisjit_array), intent(in) :: positions(*)
      integer(c_int), value :: num_arrays
    end function
    integer(c_int) function basisjit_points_len( &
        points, result) &
        bind(c, name='basisjit_points_len')
      import
      type(basisjit_points), value :: points
      integer(c_size_t), intent(inout) :: result
    end function
    integer(c_int) function basisjit_basis_map_at( &
        basis, points, eval, result) &
        bind(c, name='basisjit_basis_map_at')
      import
      type(basisjit_basis), value :: basis
      type(basisjit_points), value :: points
      integer(c_int), value :: eval
      type(basisjit_map), intent(inout) :: result
    end function
    integer(c_int) function basisjit_basis_physical_map_at( &
        basis, points, eval, geometry, result) &
        bind(c, name='basisjit_basis_physical_map_at')
      import
      type(basisjit_basis), value :: basis
      type(basisjit_points), value :: points
      integer(c_int), value :: eval
      type(basisjit_geometry), value :: geometry
      type(basisjit_map), intent(inout) :: result
    end function
    integer(c_int) function basisjit_geometry_new( &
        mesh, points, node_coords, result) &
        bind(c, name='basisjit_geometry_new')
      import
      type(basisjit_basis), value :: mesh
      type(basisjit_points), value :: points
      type(basisjit_array), value :: node_coords
      type(basisjit_geometry), intent(inout) :: result
    end function
    integer(c_int) function basisjit_geometry_update( &
        geometry, node_coords) &
        bind(c, name='basisjit_geometry_update')
      import
      type(basisjit_geometry), value :: geometry
      type(basisjit_array), value :: node_coords
    end function
    integer(c_int) function basisjit_sources_new( &
        basis, points, jacobian, weights, result) &
        bind(c, name='basisjit_sources_new')
      import
      type(basisjit_basis), value :: basis
      type(basisjit_points), value :: points
      type(basisjit_array), value :: jacobian
      type(basisjit_array), value :: weights
      type(basisjit_sources), intent(inout) :: result
    end function
    integer(c_int) function basisjit_sources_sum( &
        sources, result) &
        bind(c, name='basisjit_sources_sum')
      import
      type(basisjit_sources), value :: sources
      type(basisjit_map), intent(inout) :: result
    end function
    integer(c_int) function basisjit_sources_deltas( &
        sources, output) &
        bind(c, name='basisjit_sources_deltas')
      import
      type(basisjit_sources), value :: sources
      type(basisjit_array), value :: output
    end function
    integer(c_int) function basisjit_sources_update( &
        sources, jacobian) &
        bind(c, name='basisjit_sources_update')
      import
      type(basisjit_sources), value :: sources
      type(basisjit_array), value :: jacobian
    end function
    integer(c_int) function basisjit_locator_new( &
        mesh, node_coords, options, result) &
        bind(c, name='basisjit_locator_new')
      import
      type(basisjit_basis), value :: mesh
      type(basisjit_array), value :: node_coords
      type(basisjit_locator_options), intent(in), optional :: options
      type(basisjit_locator), intent(inout) :: result
    end function
    integer(c_int) function basisjit_locator_find( &
        locator, positions, num_arrays, result) &
        bind(c, name='basisjit_locator_find')
      import
      type(basisjit_locator), value :: locator
      type(basisjit_array), intent(in) :: positions(*)
      integer(c_int), value :: num_arrays
      type(basisjit_points), intent(inout) :: result
    end function
    integer(c_int) function basisjit_locator_find_again( &
        locator, positions, num_arrays, hints, found) &
        bind(c, name='basisjit_locator_find_again')
      import
      type(basisjit_locator), value :: locator
      type(basisjit_array), intent(in) :: positions(*)
      integer(c_int), value :: num_arrays
      type(basisjit_array), value :: hints
      type(basisjit_points), value :: found
    end function
    integer(c_int) function basisjit_locator_update( &
        locator, node_coords) &
        bind(c, name='basisjit_locator_update')
      import
      type(basisjit_locator), value :: locator
      type(basisjit_array), value :: node_coords
    end function
    integer(c_int) function basisjit_points_finding( &
        found, finding, result) &
        bind(c, name='basisjit_points_finding')
      import
      type(basisjit_points), value :: found
      integer(c_int), value :: finding
      type(basisjit_array), intent(inout) :: result
    end function
    integer(c_int) function basisjit_levels_between( &
        device, precision, num_levels, num_columns, lows, highs, xi, result) &
        bind(c, name='basisjit_levels_between')
      import
      type(basisjit_device), value :: device
      integer(c_int), value :: precision
      integer(c_int), value :: num_levels
      integer(c_int), value :: num_columns
      type(basisjit_array), value :: lows
      type(basisjit_array), value :: highs
      type(basisjit_array), value :: xi
      type(basisjit_levels), intent(inout) :: result
    end function
    integer(c_int) function basisjit_levels_at( &
        device, precision, num_levels, num_columns, levels, result) &
        bind(c, name='basisjit_levels_at')
      import
      type(basisjit_device), value :: device
      integer(c_int), value :: precision
      integer(c_int), value :: num_levels
      integer(c_int), value :: num_columns
      type(basisjit_array), value :: levels
      type(basisjit_levels), intent(inout) :: result
    end function
    integer(c_int) function basisjit_levels_heights( &
        device, precision, num_levels, num_columns, faces, heights, staggering, outside, result) &
        bind(c, name='basisjit_levels_heights')
      import
      type(basisjit_device), value :: device
      integer(c_int), value :: precision
      integer(c_int), value :: num_levels
      integer(c_int), value :: num_columns
      type(basisjit_array), value :: faces
      type(basisjit_array), value :: heights
      integer(c_int), value :: staggering
      integer(c_int), value :: outside
      type(basisjit_levels), intent(inout) :: result
    end function
    integer(c_int) function basisjit_levels_update( &
        levels, lows, highs, xi) &
        bind(c, name='basisjit_levels_update')
      import
      type(basisjit_levels), value :: levels
      type(basisjit_array), value :: lows
      type(basisjit_array), value :: highs
      type(basisjit_array), value :: xi
    end function
    integer(c_int) function basisjit_remapper_new( &
        basis, points, horizontal, result) &
        bind(c, name='basisjit_remapper_new')
      import
      type(basisjit_basis), value :: basis
      type(basisjit_points), value :: points
      integer(c_int), value :: horizontal
      type(basisjit_remapper), intent(inout) :: result
    end function
    integer(c_int) function basisjit_remapper_apply( &
        remapper, levels, update, fields, num_arrays, output) &
        bind(c, name='basisjit_remapper_apply')
      import
      type(basisjit_remapper), value :: remapper
      type(basisjit_levels), value :: levels
      integer(c_int), value :: update
      type(basisjit_fields), intent(in) :: fields(*)
      integer(c_int), value :: num_arrays
      type(basisjit_array), value :: output
    end function
    integer(c_int) function basisjit_remapper_map( &
        remapper, levels, layout, result) &
        bind(c, name='basisjit_remapper_map')
      import
      type(basisjit_remapper), value :: remapper
      type(basisjit_levels), value :: levels
      integer(c_int), value :: layout
      type(basisjit_map), intent(inout) :: result
    end function
    integer(c_int) function basisjit_restriction_new( &
        device, precision, elem_nodes, num_nodes, num_comp, components, offsets, result) &
        bind(c, name='basisjit_restriction_new')
      import
      type(basisjit_device), value :: device
      integer(c_int), value :: precision
      integer(c_int), value :: elem_nodes
      integer(c_int), value :: num_nodes
      integer(c_int), value :: num_comp
      integer(c_int), value :: components
      type(basisjit_array), value :: offsets
      type(basisjit_restriction), intent(inout) :: result
    end function
    integer(c_int) function basisjit_restriction_gather( &
        restriction, layout, result) &
        bind(c, name='basisjit_restriction_gather')
      import
      type(basisjit_restriction), value :: restriction
      integer(c_int), value :: layout
      type(basisjit_map), intent(inout) :: result
    end function
    integer(c_int) function basisjit_operator_new( &
        physics, basis, restriction, mesh, node_coords, options, result) &
        bind(c, name='basisjit_operator_new')
      import
      integer(c_int), value :: physics
      type(basisjit_basis), value :: basis
      type(basisjit_restriction), value :: restriction
      type(basisjit_basis), value :: mesh
      type(basisjit_array), value :: node_coords
      type(basisjit_operator_options), intent(in), optional :: options
      type(basisjit_operator), intent(inout) :: result
    end function
    integer(c_int) function basisjit_operator_apply( &
        op, update, input, output) &
        bind(c, name='basisjit_operator_apply')
      import
      type(basisjit_operator), value :: op
      integer(c_int), value :: update
      type(basisjit_array), value :: input
      type(basisjit_array), value :: output
    end function
    integer(c_int) function basisjit_operator_apply_on( &
        op, stream, update, input, output) &
        bind(c, name='basisjit_operator_apply_on')
      import
      type(basisjit_operator), value :: op
      type(c_ptr), value :: stream
      integer(c_int), value :: update
      type(basisjit_array), value :: input
      type(basisjit_array), value :: output
    end function
    integer(c_int) function basisjit_operator_with_dirichlet( &
        op, unknowns, result) &
        bind(c, name='basisjit_operator_with_dirichlet')
      import
      type(basisjit_operator), value :: op
      type(basisjit_array), value :: unknowns
      type(basisjit_operator), intent(inout) :: result
    end function
    integer(c_int) function basisjit_operator_zero_dirichlet( &
        op, vector) &
        bind(c, name='basisjit_operator_zero_dirichlet')
      import
      type(basisjit_operator), value :: op
      type(basisjit_array), value :: vector
    end function
    integer(c_int) function basisjit_operator_set_params( &
        op, params) &
        bind(c, name='basisjit_operator_set_params')
      import
      type(basisjit_operator), value :: op
      type(basisjit_array), value :: params
    end function
    integer(c_int) function basisjit_operator_set_data( &
        op, data) &
        bind(c, name='basisjit_operator_set_data')
      import
      type(basisjit_operator), value :: op
      type(basisjit_array), value :: data
    end function
    integer(c_int) function basisjit_operator_diagonal( &
        op, output) &
        bind(c, name='basisjit_operator_diagonal')
      import
      type(basisjit_operator), value :: op
      type(basisjit_array), value :: output
    end function
    integer(c_int) function c_basisjit_warm_up( &
        manifest, archs, jobs) &
        bind(c, name='basisjit_warm_up')
      import
      character(kind=c_char), intent(in) :: manifest(*)
      character(kind=c_char), intent(in) :: archs(*)
      integer(c_int), value :: jobs
    end function
    integer(c_int) function c_basisjit_dump( &
        manifest, arch, emit, folder) &
        bind(c, name='basisjit_dump')
      import
      character(kind=c_char), intent(in) :: manifest(*)
      character(kind=c_char), intent(in) :: arch(*)
      integer(c_int), value :: emit
      character(kind=c_char), intent(in) :: folder(*)
    end function
  end interface

  interface basisjit_free
    module procedure free_basisjit_basis
    module procedure free_basisjit_buffer
    module procedure free_basisjit_device
    module procedure free_basisjit_geometry
    module procedure free_basisjit_levels
    module procedure free_basisjit_locator
    module procedure free_basisjit_map
    module procedure free_basisjit_operator
    module procedure free_basisjit_points
    module procedure free_basisjit_remapper
    module procedure free_basisjit_restriction
    module procedure free_basisjit_sources
  end interface

contains

  subroutine free_basisjit_basis(object)
    type(basisjit_basis), intent(inout) :: object
    if (c_basisjit_free(object%handle) == BASISJIT_STATUS_OK) object%handle = c_null_ptr
  end subroutine

  subroutine free_basisjit_buffer(object)
    type(basisjit_buffer), intent(inout) :: object
    if (c_basisjit_free(object%handle) == BASISJIT_STATUS_OK) object%handle = c_null_ptr
  end subroutine

  subroutine free_basisjit_device(object)
    type(basisjit_device), intent(inout) :: object
    if (c_basisjit_free(object%handle) == BASISJIT_STATUS_OK) object%handle = c_null_ptr
  end subroutine

  subroutine free_basisjit_geometry(object)
    type(basisjit_geometry), intent(inout) :: object
    if (c_basisjit_free(object%handle) == BASISJIT_STATUS_OK) object%handle = c_null_ptr
  end subroutine

  subroutine free_basisjit_levels(object)
    type(basisjit_levels), intent(inout) :: object
    if (c_basisjit_free(object%handle) == BASISJIT_STATUS_OK) object%handle = c_null_ptr
  end subroutine

  subroutine free_basisjit_locator(object)
    type(basisjit_locator), intent(inout) :: object
    if (c_basisjit_free(object%handle) == BASISJIT_STATUS_OK) object%handle = c_null_ptr
  end subroutine

  subroutine free_basisjit_map(object)
    type(basisjit_map), intent(inout) :: object
    if (c_basisjit_free(object%handle) == BASISJIT_STATUS_OK) object%handle = c_null_ptr
  end subroutine

  subroutine free_basisjit_operator(object)
    type(basisjit_operator), intent(inout) :: object
    if (c_basisjit_free(object%handle) == BASISJIT_STATUS_OK) object%handle = c_null_ptr
  end subroutine

  subroutine free_basisjit_points(object)
    type(basisjit_points), intent(inout) :: object
    if (c_basisjit_free(object%handle) == BASISJIT_STATUS_OK) object%handle = c_null_ptr
  end subroutine

  subroutine free_basisjit_remapper(object)
    type(basisjit_remapper), intent(inout) :: object
    if (c_basisjit_free(object%handle) == BASISJIT_STATUS_OK) object%handle = c_null_ptr
  end subroutine

  subroutine free_basisjit_restriction(object)
    type(basisjit_restriction), intent(inout) :: object
    if (c_basisjit_free(object%handle) == BASISJIT_STATUS_OK) object%handle = c_null_ptr
  end subroutine

  subroutine free_basisjit_sources(object)
    type(basisjit_sources), intent(inout) :: object
    if (c_basisjit_free(object%handle) == BASISJIT_STATUS_OK) object%handle = c_null_ptr
  end subroutine
end module
