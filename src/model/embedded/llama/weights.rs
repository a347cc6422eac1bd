//! Named tensors in safetensors files.

use std::path::PathBuf;

use candle_core::{DType, Device, Tensor, safetensors::MmapedSafetensors};

use super::matrix::QuantizedMatrix;
use crate::model::embedded::error::EmbeddedModelError;

pub struct ModelWeights(Vec<MmapedSafetensors>);

impl ModelWeights {
    pub fn read(paths: &[PathBuf]) -> Result<Self, EmbeddedModelError> {
        // SAFETY: a memory-mapped file must not change. The file is mapped only while the model
        // loads, and the cache never rewrites files. Reading without mmap would double the load
        // time.
        #[allow(unsafe_code)]
        let map = |path| unsafe { MmapedSafetensors::new(path) };
        let files = paths
            .iter()
            .map(|path| map(path).map_err(|e| EmbeddedModelError::from_read_error(path, e)));
        files.collect::<Result<_, _>>().map(Self)
    }

    pub fn load_tensor(&self, name: &str, shape: &[usize]) -> Result<Tensor, EmbeddedModelError> {
        let name = format!("{name}.weight");
        let file = self.0.iter().find(|file| file.get(&name).is_ok());
        let tensor = file
            .ok_or_else(|| EmbeddedModelError::Missing(name.clone()))?
            .load(&name, &Device::Cpu)?;
        if tensor.dims() != shape || !tensor.dtype().is_float() {
            return Err(EmbeddedModelError::Architecture(
                "does not match the shapes or types of the weights",
            ));
        }
        Ok(tensor)
    }

    pub fn load_vector(&self, name: &str, size: usize) -> Result<Tensor, EmbeddedModelError> {
        Ok(self.load_tensor(name, &[size])?.to_dtype(DType::F32)?)
    }

    pub fn load_matrix(
        &self,
        name: &str,
        outputs: usize,
        inputs: usize,
    ) -> Result<QuantizedMatrix, EmbeddedModelError> {
        Ok(QuantizedMatrix::new(&self.load_tensor(name, &[outputs, inputs])?)?)
    }
}
