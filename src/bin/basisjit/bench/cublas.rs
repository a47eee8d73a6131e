//! cuBLAS as the benchmark's peer: a non-tensor basis is a matrix product for each of its `q_comp`.

use std::ffi::c_int;

use anyhow::{Context, Result, ensure};
use basisjit::{DenseSpec, Device, Direction, Layout, Precision, Scalar, Update, View, ViewMut};
use cudarc::cublas::sys::cublasOperation_t::{CUBLAS_OP_N, CUBLAS_OP_T};
use cudarc::cublas::{result, sys};

use super::peers::{Call, Library, PeerBasis, Work, make_current};

/// Its handle lasts as long as the process.
pub struct Cublas {
    handle: sys::cublasHandle_t,
    device: Device,
}

impl Cublas {
    pub fn load(device: &Device) -> Result<Self> {
        let (gpu, stream) =
            device.gpu().zip(device.stream()).context("cuBLAS needs a GPU, and the device is the CPU")?;
        // SAFETY: the library's initializers have no preconditions.
        ensure!(unsafe { sys::is_culib_present() }, "libcublas.so is not on the library search path");
        make_current(gpu)?;
        let handle = result::create_handle().context("cuBLAS cannot start")?;
        // SAFETY: the handle is new, and the stream lives as long as the device.
        unsafe { result::set_stream(handle, stream.cast()) }?;
        Ok(Self { handle, device: device.clone() })
    }
}

impl<T: Scalar> Library<T> for Cublas {
    fn name(&self) -> &str {
        "cublas"
    }

    fn device(&self) -> &Device {
        &self.device
    }

    fn bind<'a>(
        &'a self,
        work: &Work<'a, T>,
        input: View<'a, T>,
        mut output: ViewMut<'a, T>,
    ) -> Result<Option<Call<'a>>> {
        let (PeerBasis::Dense(basis, spec), Layout::CompMajor) = (&work.basis, work.layout) else {
            return Ok(None);
        };
        let DenseSpec { p, q, q_comp, num_comp, node_stride, point_stride, direction, update, .. } = **spec;
        let table = basis
            .tables()
            .derivative
            .as_ref()
            .filter(|_| work.is_derivative)
            .unwrap_or(&basis.tables().interp);
        let table = self.device.upload(&table.iter().copied().map(T::from_f64).collect::<Vec<_>>())?;
        let columns = c_int::try_from(num_comp * work.num_elem).context("its sizes have 32 bits")?;
        let (input, output, is_forward) =
            (input.as_ptr(), output.as_mut_ptr(), direction == Direction::Forward);
        // To cuBLAS, whose columns are contiguous, each slice of the table is P × Q.
        let (operation, [rows, depth, input_stride, output_stride]) = if is_forward {
            (CUBLAS_OP_T, [q, p, node_stride, point_stride].map(|n| n as c_int))
        } else {
            (CUBLAS_OP_N, [p, q, point_stride, node_stride].map(|n| n as c_int))
        };
        let (kind, arithmetic) = match T::PRECISION {
            Precision::F64 => (sys::cudaDataType::CUDA_R_64F, sys::cublasComputeType_t::CUBLAS_COMPUTE_64F),
            Precision::F32 => (sys::cudaDataType::CUDA_R_32F, sys::cublasComputeType_t::CUBLAS_COMPUTE_32F),
        };
        let multiply = move |slice: usize| {
            let skipped = slice * columns as usize * point_stride;
            let (from, to) = if is_forward { (0, skipped) } else { (skipped, 0) };
            let [alpha, beta] =
                [true, update == Update::Add || from > 0].map(|is_one| T::from_f64(is_one.into()));
            // SAFETY: the call borrows the arrays, which have these sizes. The factors are read before it returns.
            unsafe {
                result::gemm_ex(
                    self.handle,
                    operation,
                    CUBLAS_OP_N,
                    rows,
                    columns,
                    depth,
                    (&raw const alpha).cast(),
                    table.view().as_ptr().wrapping_add(slice * p * q).cast(),
                    kind,
                    p as c_int,
                    input.wrapping_add(from).cast(),
                    kind,
                    input_stride,
                    (&raw const beta).cast(),
                    output.wrapping_add(to).cast(),
                    kind,
                    output_stride,
                    arithmetic,
                    sys::cublasGemmAlgo_t::CUBLAS_GEMM_DEFAULT,
                )
            }
        };
        Ok(Some(Box::new(move || Ok((0..q_comp).try_for_each(&multiply)?))))
    }
}
