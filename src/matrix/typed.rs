//! What the typed matrices share.

/// Defines a typed matrix over [`Storage`](super::Storage), with accessors for its two index
/// arrays.
macro_rules! typed_matrix {
    ($(#[$doc:meta])* $name:ident { $(#[$first_doc:meta])* $first:ident,
        $(#[$second_doc:meta])* $second:ident }) => {
        $(#[$doc])*
        #[derive(Clone, Debug)]
        pub struct $name<T> {
            storage: std::sync::Arc<Storage>,
            element: std::marker::PhantomData<T>,
        }

        impl<T: Scalar> $name<T> {
            $(#[$first_doc])*
            pub fn $first(&self) -> Buffer<i32> {
                Buffer::from_raw(self.storage.offsets.clone())
            }

            $(#[$second_doc])*
            pub fn $second(&self) -> Buffer<i32> {
                Buffer::from_raw(self.storage.columns.clone())
            }

            /// The stored values.
            pub fn values(&self) -> Buffer<T> {
                Buffer::from_raw(self.storage.values.clone())
            }

            pub(crate) fn from_storage(storage: std::sync::Arc<Storage>) -> Self {
                Self { storage, element: std::marker::PhantomData }
            }
        }

        impl<T: Scalar> super::SparseMatrix<T> for $name<T> {}

        impl<T> super::Stored for $name<T> {
            fn storage(&self) -> &std::sync::Arc<Storage> {
                &self.storage
            }
        }
    };
}
pub(super) use typed_matrix;
