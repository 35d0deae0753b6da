//! A barrier that keeps the compiler from reordering the instructions of a kernel.

/// Defines `fn fence(x) -> x` for one type of vector. It emits no instruction, but the compiler can
/// neither regroup a sum across it nor swap two of them. Left alone, it adds the round constant
/// last, which lengthens the chain that every round waits for.
macro_rules! define_fence {
    ($features:literal, $vector:ty, $register:ident) => {
        #[inline]
        #[target_feature(enable = $features)]
        fn fence(mut x: $vector) -> $vector {
            // SAFETY: the assembly is only a comment.
            unsafe {
                std::arch::asm!("/* {} */", inout($register) x, options(nomem, nostack, preserves_flags));
            }
            x
        }
    };
}

pub(super) use define_fence;
