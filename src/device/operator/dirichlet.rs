//! The unknowns that an operator leaves alone.

use itertools::Itertools;

use crate::cuda;
use crate::device::{Buffer, Device, Offsets, View, ViewMut};
use crate::error::{Result, require};
use crate::spec::{Integer, Precision, RestrictionShape, Scalar};

/// What an output gets at those unknowns.
#[derive(Clone, Copy)]
pub(crate) enum Row<'a, T> {
    /// This input is added to it.
    Identity(View<'a, T>),
    Constant(f64),
}

pub(crate) struct Dirichlet {
    /// Indices into a global vector, each once.
    unknowns: Buffer<i64>,
    /// The restriction's, with −1 for those unknowns. There is a set for each component only if they differ.
    pub(super) offsets: Buffer<i32>,
    pub(super) comp_stride: usize,
    kernel: Option<cuda::Constrainer>,
}

impl Dirichlet {
    pub fn new<I: Integer>(
        device: &Device,
        (shape, offsets): (&RestrictionShape, &Offsets),
        (given, base): (View<'_, I>, i32),
        precision: Precision,
    ) -> Result<Self> {
        let (len, strides) = (shape.global_len(), shape.strides());
        let mut is_fixed = vec![false; len];
        for (index, given) in device.download(given)?.into_iter().map(Into::<i64>::into).enumerate() {
            let unknown = usize::try_from(given.saturating_sub(base.into())).unwrap_or(len);
            require!(
                unknown < len,
                "unknowns[{index}] is {given}; there are {len} unknowns, which count from {base}"
            );
            is_fixed[unknown] = true;
        }
        let is_fixed_at = |node: usize, comp| is_fixed[strides.global_index(node, comp)];
        let are_alike = (0..shape.num_nodes)
            .all(|node| (0..shape.num_comp).map(|comp| is_fixed_at(node, comp)).all_equal());
        let (sets, plain) = (if are_alike { 1 } else { shape.num_comp }, offsets.values.to_vec()?);
        let mut masked = device.zeros(sets * plain.len())?;
        for comp in 0..sets {
            let set = plain
                .iter()
                .map(|&node| if is_fixed_at(node as usize, comp) { -1 } else { node })
                .collect_vec();
            device.copy(&set, masked.slice_mut(comp * set.len()..(comp + 1) * set.len())?)?;
        }
        Ok(Self {
            unknowns: device.upload(
                &is_fixed.iter().positions(|&is_fixed| is_fixed).map(|index| index as i64).collect_vec(),
            )?,
            offsets: masked,
            comp_stride: if are_alike { 0 } else { plain.len() },
            kernel: device
                .cuda_stream()
                .map(|stream| cuda::Constrainer::new(stream, precision))
                .transpose()?,
        })
    }

    /// The vectors have been counted, and are apart.
    pub fn constrain<T: Scalar>(
        &self,
        device: &Device,
        row: Row<'_, T>,
        output: ViewMut<'_, T>,
    ) -> Result<()> {
        output.view.check_on("the vector", device)?;
        let (input, constant) = match row {
            Row::Identity(input) => (Some(input), T::default()),
            Row::Constant(value) => (None, T::from_f64(value)),
        };
        let Some((kernel, stream)) = self.kernel.as_ref().zip(device.cuda_stream()) else {
            // SAFETY: it is on the host, and apart from the input.
            let output = unsafe { output.into_slice() };
            for unknown in self.unknowns.view().on_host().iter().map(|&unknown| unknown as usize) {
                output[unknown] = input.map_or(constant, |input| output[unknown] + input.on_host()[unknown]);
            }
            return Ok(());
        };
        let arrays =
            [self.unknowns.address(), input.map_or(0, |input| input.address()), output.view.address()];
        // SAFETY: the unknowns are distinct, and within the vectors, which are valid on this stream.
        unsafe { kernel.launch(stream, self.unknowns.len(), constant, arrays) }
    }
}
