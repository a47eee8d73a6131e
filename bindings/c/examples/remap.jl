# Remaps a field to two points and two heights, through ccall. The argument is the path of libbasisjit.so.
const library = ARGS[1]
const Handle = Ptr{Cvoid}
# From basisjit.h.
const F64, I32, HOST = 1, 3, 0
const LOBATTO, GAUSS, ELEMENTS, SPECTRAL, FACES, FILL, VIJFH, OVERWRITE = zeros(Cint, 8)

struct Described
    data::Ptr{Cvoid}
    len::Csize_t
    element_type::Cint
    memory::Cint
end

# ccall keeps the array alive for the length of the call.
Base.cconvert(::Type{Described}, array::Array) = array
Base.unsafe_convert(::Type{Described}, array::Array{T}) where {T<:Union{Float64,Int32}} =
    Described(pointer(array), length(array), T == Float64 ? F64 : I32, HOST)

check(status) = status == 0 || error(unsafe_string(@ccall library.basisjit_last_error()::Cstring))

function create(call)
    result = Ref{Handle}()
    check(call(result))
    result[]
end

device = create(r -> @ccall library.basisjit_device_open("cpu"::Cstring, 1::Cint, r::Ref{Handle})::Cint)
basis = create() do r
    @ccall library.basisjit_basis_lagrange(device::Handle, F64::Cint, 1::Cint, 2::Cint, 2::Cint, 1::Cint,
        LOBATTO::Cint, GAUSS::Cint, r::Ref{Handle})::Cint
end
xi = [-1.0, 0.0]
points = GC.@preserve xi create() do r
    @ccall library.basisjit_points_new(device::Handle, 1::Cint, 1::Cint, ELEMENTS::Cint, Int32[1, 1]::Described,
        Base.unsafe_convert(Described, xi)::Ref{Described}, 1::Cint, C_NULL::Ptr{Cvoid}, r::Ref{Handle})::Cint
end
remapper = create(r -> @ccall library.basisjit_remapper_new(basis::Handle, points::Handle, SPECTRAL::Cint, r::Ref{Handle})::Cint)
levels = create() do r
    @ccall library.basisjit_levels_heights(device::Handle, F64::Cint, 3::Cint, 0::Cint, [0.0, 100, 300]::Described,
        [50.0, 200]::Described, FACES::Cint, FILL::Cint, r::Ref{Handle})::Cint
end
remap = create(r -> @ccall library.basisjit_remapper_map(remapper::Handle, levels::Handle, VIJFH::Cint, r::Ref{Handle})::Cint)

field = [0.0 10; 2 12; 4 14] # (level, node)
output = zeros(2, 2) # (point, height)
check(@ccall library.basisjit_map_apply(remap::Handle, OVERWRITE::Cint, field::Described, output::Described)::Cint)
println(output)
@assert output ≈ [1 3; 6 8]
foreach(handle -> @ccall(library.basisjit_free(handle::Handle)::Cint), [remap, levels, remapper, points, basis, device])
