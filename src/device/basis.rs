//! What the kernels of tensor and non-tensor bases have in common.

use super::{Arrays, Device};
use crate::error::{Result, require};
use crate::spec::{KernelSpec, check_num_elem};

/// One spec's kernel, which is built at its first use and serves one processor. It is always given the same tables.
pub(crate) trait BasisKernel<T>: Send + Sync {
    type Tables: Send + Sync;

    fn spec(&self) -> KernelSpec;
    /// In the input and in the output.
    fn values_per_elem(&self) -> (usize, usize);
    fn prepare(&self, device: &Device, tables: &Self::Tables) -> Result<()>;
    /// Checks the arrays' lengths, and queues the work.
    fn apply(&self, tables: &Self::Tables, arrays: Arrays<'_, T>) -> Result<()>;

    fn output_len(&self, input_len: usize) -> Result<usize> {
        Ok(self.elems_and_output_len(input_len)?.1)
    }

    fn elems_and_output_len(&self, input_len: usize) -> Result<(usize, usize)> {
        let (in_input, in_output) = self.values_per_elem();
        let num_elem = whole_elems("input", input_len, in_input)?;
        Ok((num_elem, num_elem * in_output))
    }
}

pub(super) fn whole_elems(role: &str, len: usize, per_elem: usize) -> Result<usize> {
    require!(
        len.is_multiple_of(per_elem),
        "{role} has {len} values, which is not a multiple of the {per_elem} of one element"
    );
    check_num_elem(len / per_elem)?;
    Ok(len / per_elem)
}
