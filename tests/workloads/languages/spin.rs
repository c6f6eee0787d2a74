//! Uses a third of a second of CPU time in spin::main > spin::mill::grind.

mod mill {
    extern "C" {
        fn clock() -> i64;
    }

    #[inline(never)]
    pub fn grind() {
        while unsafe { clock() } < 333_000 {
            for _ in 0..400_000 {
                unsafe { std::arch::asm!("") };
            }
        }
    }
}

fn main() {
    mill::grind();
    unsafe { std::arch::asm!("") };
}
