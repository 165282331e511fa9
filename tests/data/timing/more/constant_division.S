	.text
	.balign	16
	.globl	kernel
	.type	kernel, @function
kernel:
	li	a4,4096
	addi	a5,a4,-1
	add	a5,a1,a5
	div	a1,a5,a1
	mul	a0,a1,a0
	add	a1,a1,a0
	ble	a1,a4,.L2
	li	a1,4096
.L2:
	bge	a0,a1,.L1
	slli	a0,a0,2
	add	a5,a2,a0
	slli	a1,a1,2
	li	a0,-858992640
	add	a2,a2,a1
	li	a6,16384
	addi	a0,a0,-819
.L4:
	lw	a3,0(a5)
	add	a1,a5,a6
	addi	a5,a5,4
	mulhu	a4,a3,a0
	mulhu	a3,a3,a3
	srli	a4,a4,3
	add	a4,a4,a3
	sw	a4,0(a1)
	bne	a2,a5,.L4
.L1:
	ret
	.size	kernel, .-kernel
